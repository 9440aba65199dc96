// JavaScript, TypeScript and TSX.
[settings]
exported: inside=export_statement inside=class_body inside=object inside=assignment_expression
entry-points: main constructor

[roles]
function: function_declaration function_expression generator_function generator_function_declaration arrow_function
  method_definition
branch: if_statement for_statement for_in_statement while_statement do_statement switch_case catch_clause
  ternary_expression
identifier: identifier property_identifier private_property_identifier shorthand_property_identifier
  shorthand_property_identifier_pattern type_identifier
string: string template_string
literal: number true false null undefined regex
comment: comment html_comment

[definitions]
function_declaration generator_function_declaration method_definition: function name
class_declaration abstract_class_declaration interface_declaration enum_declaration type_alias_declaration: type name
internal_module: module name
variable_declarator public_field_definition field_definition pair if value.body: function name|property|key
assignment_expression if right.body: function left
variable_declarator public_field_definition field_definition: variable name|property

[names]
member_expression: property

[calls]
call_expression: function
new_expression: constructor

[imports]
import_statement export_statement: source
call_expression if function.=require|function.?import: arguments.@string
