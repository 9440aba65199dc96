[settings]
exported: without=private
entry-points: __* test* setUp tearDown

[roles]
function: function_definition method_declaration anonymous_function arrow_function
branch: if_statement else_if_clause for_statement foreach_statement while_statement do_statement case_statement
  match_conditional_expression catch_clause conditional_expression
identifier: name
string: string encapsed_string heredoc nowdoc
literal: integer float boolean null
comment: comment

[definitions]
function_definition method_declaration: function name
class_declaration interface_declaration trait_declaration enum_declaration: type name
const_element property_element: variable #0

[names]
qualified_name relative_name variable_name named_type optional_type: #-1

[calls]
function_call_expression: function
member_call_expression nullsafe_member_call_expression scoped_call_expression: name
object_creation_expression: #0

[imports]
namespace_use_clause include_expression include_once_expression require_expression require_once_expression: #0
