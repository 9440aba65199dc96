[settings]
exported: always
entry-points: initialize method_missing test*

[roles]
function: method singleton_method lambda
branch: if elsif unless while until for when in_clause rescue conditional if_modifier unless_modifier while_modifier
  until_modifier rescue_modifier
identifier: identifier constant instance_variable class_variable global_variable
string: string heredoc_body subshell
literal: integer float true false nil simple_symbol regex
comment: comment

[definitions]
method singleton_method: function name
class: type name
module: module name
assignment: variable left.?constant

[names]
scope_resolution: name

[calls]
call: method

[imports]
call if method.=require|method.=require_relative: arguments.#0
