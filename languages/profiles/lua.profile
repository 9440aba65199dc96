[settings]
exported: without=local

[roles]
function: function_declaration function_definition
branch: if_statement elseif_statement for_statement while_statement repeat_statement
identifier: identifier
string: string
literal: number true false nil
comment: comment

[definitions]
function_declaration: function name
assignment_statement if @expression_list.@function_definition: function @variable_list.name
field if value.?function_definition: function name

[names]
dot_index_expression: field
method_index_expression: method

[calls]
function_call: name

[imports]
function_call if name.=require: arguments.#0
