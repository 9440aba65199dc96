[settings]
exported: capital
entry-points: main init Test* Benchmark* Example* Fuzz*

[roles]
function: function_declaration method_declaration func_literal
branch: if_statement for_statement expression_case type_case communication_case
identifier: identifier field_identifier type_identifier package_identifier
string: interpreted_string_literal raw_string_literal rune_literal
literal: int_literal float_literal imaginary_literal true false nil
comment: comment

[definitions]
function_declaration: function name
method_declaration: method name
type_spec type_alias: type name
const_spec var_spec: variable name

[names]
selector_expression: field
qualified_type: name
pointer_type: #0
generic_type: type

[calls]
call_expression: function

[imports]
import_spec: path
