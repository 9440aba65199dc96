[settings]
exported: always
entry-points: main

[roles]
function: function_definition
branch: if_statement elif_clause for_statement c_style_for_statement while_statement case_item
identifier: variable_name word
string: string raw_string ansi_c_string heredoc_body
literal: number
comment: comment

[definitions]
function_definition: function name
variable_assignment: variable name

[names]
command_name: #0

[calls]
command: name

[imports]
command if name.=source: argument
