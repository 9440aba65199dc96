[settings]
exported: with=public with=protected with=internal inside=interface_declaration
entry-points: Main Dispose

[roles]
function: method_declaration constructor_declaration destructor_declaration operator_declaration
  conversion_operator_declaration local_function_statement lambda_expression anonymous_method_expression
  accessor_declaration
branch: if_statement for_statement foreach_statement while_statement do_statement switch_section
  switch_expression_arm catch_clause conditional_expression
identifier: identifier
string: string_literal verbatim_string_literal raw_string_literal interpolated_string_expression character_literal
literal: integer_literal real_literal boolean_literal null_literal
comment: comment preproc_region preproc_endregion preproc_pragma preproc_nullable

[definitions]
method_declaration constructor_declaration: method name
local_function_statement: function name
class_declaration struct_declaration interface_declaration enum_declaration record_declaration
  delegate_declaration: type name
namespace_declaration: module name
property_declaration variable_declarator: variable name

[names]
member_access_expression member_binding_expression qualified_name alias_qualified_name: name
conditional_access_expression: #-1
generic_name: #0
nullable_type array_type primary_constructor_base_type: type|#0

[calls]
invocation_expression: function
object_creation_expression: type

[imports]
using_directive: #-1
