[settings]
exported: without=private
entry-points: main

[roles]
function: function_declaration anonymous_function lambda_literal secondary_constructor anonymous_initializer getter
  setter
branch: if_expression for_statement while_statement do_while_statement when_entry catch_block elvis_expression
identifier: simple_identifier type_identifier interpolated_identifier
string: string_literal character_literal
literal: integer_literal hex_literal bin_literal real_literal boolean_literal null_literal
comment: line_comment multiline_comment

[definitions]
function_declaration: function @simple_identifier
class_declaration object_declaration type_alias: type @type_identifier
property_declaration: variable @variable_declaration.@simple_identifier

[names]
navigation_expression navigation_suffix: #-1

[calls]
call_expression: #0

[imports]
import_header: @identifier
