[settings]
exported: without=private
entry-points: main init test*

[roles]
function: function_declaration init_declaration deinit_declaration lambda_literal computed_property
branch: if_statement guard_statement for_statement while_statement repeat_while_statement switch_entry catch_block
  ternary_expression
identifier: simple_identifier type_identifier
string: line_string_literal multi_line_string_literal raw_string_literal
literal: integer_literal hex_literal oct_literal bin_literal real_literal boolean_literal
comment: comment multiline_comment

[definitions]
function_declaration protocol_function_declaration init_declaration: function name
class_declaration protocol_declaration typealias_declaration: type name
property_declaration: variable name.bound_identifier

[names]
navigation_expression navigation_suffix: suffix
user_type: @type_identifier

[calls]
call_expression: #0

[imports]
import_declaration: @identifier
