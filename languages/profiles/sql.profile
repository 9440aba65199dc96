[settings]
exported: always

[roles]
function: create_function
branch: case when_clause
identifier: identifier
literal: literal
comment: comment marginalia

[definitions]
create_function create_trigger: function @object_reference
create_table create_view create_materialized_view create_type create_sequence: type @object_reference

[names]
object_reference: name

[calls]
invocation: @object_reference
