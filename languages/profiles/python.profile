[settings]
exported: no-underscore
entry-points: main test* Test* setUp* tearDown* __*

[roles]
function: function_definition lambda
branch: if_statement elif_clause for_statement while_statement except_clause case_clause conditional_expression
  for_in_clause if_clause
identifier: identifier
string: string
literal: integer float true false none
comment: comment line_continuation

[definitions]
function_definition: function name
class_definition: type name
assignment: variable left.?identifier

[names]
attribute: attribute

[calls]
call: function

[imports]
import_statement: name*.name|name*
import_from_statement: module_name
