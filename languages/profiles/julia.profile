[settings]
exported: no-underscore
entry-points: main __init__

[roles]
function: function_definition macro_definition arrow_function_expression do_clause
branch: if_statement elseif_clause for_statement while_statement catch_clause ternary_expression
identifier: identifier
string: string_literal prefixed_string_literal command_literal character_literal
literal: integer_literal float_literal boolean_literal
comment: line_comment block_comment

[definitions]
function_definition: function @signature
macro_definition: macro @signature
assignment: function #0.?call_expression
struct_definition abstract_definition: type @type_head
module_definition: module name
const_statement: variable @assignment.#0

[names]
signature type_head call_expression typed_expression where_expression parametrized_type_expression
  binary_expression: #0
field_expression: #-1

[calls]
// A signature has the form of a call.
call_expression if ^.?signature|^.^.?signature|>.==: @signature
call_expression broadcast_call_expression: #0

[imports]
using_statement import_statement: @selected_import.#0|*
