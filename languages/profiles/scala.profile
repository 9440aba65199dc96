[settings]
exported: without=private
entry-points: main apply unapply

[roles]
function: function_definition lambda_expression
branch: if_expression for_expression while_expression do_while_expression case_clause
identifier: identifier type_identifier
string: string interpolated_string character_literal
literal: integer_literal floating_point_literal boolean_literal null_literal
comment: comment block_comment

[definitions]
function_definition function_declaration: function name
class_definition object_definition trait_definition enum_definition type_definition: type name
val_definition var_definition: variable pattern.?identifier

[names]
field_expression: field
generic_function: function

[calls]
call_expression: function

[imports]
import_declaration: path
