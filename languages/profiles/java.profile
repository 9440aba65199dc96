[settings]
exported: without=private
entry-points: main readObject writeObject readResolve writeReplace serialVersionUID

[roles]
function: method_declaration constructor_declaration compact_constructor_declaration lambda_expression
  static_initializer
branch: if_statement for_statement enhanced_for_statement while_statement do_statement switch_label catch_clause
  ternary_expression
identifier: identifier type_identifier
string: string_literal character_literal
literal: decimal_integer_literal hex_integer_literal octal_integer_literal binary_integer_literal
  decimal_floating_point_literal hex_floating_point_literal true false null_literal
comment: line_comment block_comment

[definitions]
method_declaration constructor_declaration: method name
class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration: type name
variable_declarator enum_constant: variable name

[names]
generic_type superclass: #0
scoped_type_identifier annotated_type: #-1
scoped_identifier: name
array_type: element

[calls]
method_invocation: name
object_creation_expression: type

[imports]
import_declaration: #0
