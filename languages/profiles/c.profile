// C and C++.
[settings]
exported: without=static
entry-points: main wmain WinMain DllMain setup loop operator* ~*

[roles]
function: function_definition lambda_expression
branch: if_statement for_statement for_range_loop while_statement do_statement case_statement catch_clause
  conditional_expression
identifier: identifier field_identifier type_identifier namespace_identifier
string: string_literal raw_string_literal char_literal
literal: number_literal true false null
comment: comment

[definitions]
function_definition: function declarator
struct_specifier union_specifier enum_specifier class_specifier if body: type name
type_definition: type declarator
alias_declaration: type name
namespace_definition: module name
preproc_def preproc_function_def: macro name
init_declarator: variable declarator

[names]
function_declarator pointer_declarator array_declarator init_declarator: declarator
reference_declarator parenthesized_declarator: #-1
attributed_declarator: #0
qualified_identifier template_function template_method template_type struct_specifier union_specifier
  class_specifier enum_specifier: name
field_expression: field
type_descriptor: type

[calls]
call_expression: function
new_expression: type

[imports]
preproc_include: path
