[settings]
exported: with=pub inside=trait_item
entry-points: main

[roles]
function: function_item closure_expression
branch: if_expression for_expression while_expression loop_expression match_arm
identifier: identifier field_identifier type_identifier shorthand_field_identifier
string: string_literal raw_string_literal char_literal
literal: integer_literal float_literal boolean_literal
comment: line_comment block_comment

[definitions]
function_item function_signature_item: function name
struct_item enum_item union_item trait_item type_item: type name
impl_item: type type
mod_item: module name
const_item static_item: variable name
macro_definition: macro name

[names]
field_expression: field
scoped_identifier scoped_type_identifier: name
generic_function: function
generic_type reference_type: type

[calls]
call_expression: function
macro_invocation: macro

[imports]
use_declaration: argument
extern_crate_declaration: name
