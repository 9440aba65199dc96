[settings]
exported: without=private
entry-points: __* test* setUp tearDown
traits: assignment-declares project-globals hidden-references numeric-plus
constructors: __construct
scalars: int integer float double bool boolean
carriers: string array
untyped: mixed object string array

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

[lowering]
expression_statement if <.@php_tag.=<?=|<.=<?=: (call "echo" #0)
text text_interpolation namespace_use_declaration declare_statement use_declaration unset_statement: (nothing)
variable_name if _.=$this: (this)
variable_name name primitive_type: (word _)
qualified_name relative_name: (name _)
union_type: #0
relative_scope if _.=parent: (super)
relative_scope: (this)
integer: (number _)
string: (quoted _)
encapsed_string heredoc_body nowdoc_body: (concat *)
heredoc nowdoc: value
string_content escape_sequence nowdoc_string: (text _)
boolean if _.=true|_.=TRUE|_.=True: (true)
boolean: (false)
null: (null)
member_access_expression nullsafe_member_access_expression: (field object (word name))
scoped_property_access_expression: (field scope (name name))
class_constant_access_expression: (field #0 (word #-1))
subscript_expression: (index #0 #1)
function_call_expression if function.=define.^.arguments.#0.#0.@string_content:
  (declare (word arguments.#0.#0.#0) (nothing) arguments.#1)
function_call_expression: (call function arguments.*)
member_call_expression nullsafe_member_call_expression: (call (field object (word name)) arguments.*)
scoped_call_expression: (call (field scope (word name)) arguments.*)
object_creation_expression if @anonymous_class: #0
object_creation_expression: (new #0 @arguments.*)
argument if name: (pair (text name) #-1)
argument: #-1
variadic_unpacking: (spread #0)
echo_statement print_intrinsic: (call "echo" #0)
sequence_expression if ^.?echo_statement: (concat *)
exit_statement: (call "exit" #0)
shell_command_expression: (call "shell_exec" (concat *))
include_expression include_once_expression require_expression require_once_expression: (call "include" #0)
array_creation_expression list_literal: (list *)
array_element_initializer if #1: (pair #0 #1)
cast_expression: (cast (word type) value)
binary_expression: (binary (word operator) left right)
unary_op_expression: (unary (word operator) argument|#-1)
update_expression: (update (word operator) argument)
conditional_expression if body: (if condition body alternative)
conditional_expression: (binary "||" condition alternative)
assignment_expression: (assign left right)
reference_assignment_expression: (assign left (address right))
augmented_assignment_expression: (update (word operator) left right)
static_variable_declaration: (declare name (nothing) (loose value))
global_declaration: (global *)
property_declaration: (all @property_element*)
property_element: (declare (name name) ^.type default_value)
const_declaration: (all @const_element*)
const_element: (declare (word #0) (nothing) #1)
simple_parameter property_promotion_parameter: (declare name type default_value)
variadic_parameter: (declare (spread name))
visibility_modifier: (declare (name ^.name) ^.type)
function_definition method_declaration: (all parameters.*.visibility
  (function (word name) (block parameters.*) body (block (name attributes.*.*.#0)) (nothing) return_type))
anonymous_function: (function (nothing) (block parameters.*) body)
arrow_function: (function (nothing) (block parameters.*) (return body))
class_declaration interface_declaration trait_declaration enum_declaration anonymous_class: (class (word name)
  (block @base_clause.* @class_interface_clause.* body.@use_declaration*.@name*) (block body.*))
namespace_definition: body
compound_statement colon_block sequence_expression: (block *)
if_statement: (if condition body alternative)
else_if_clause: (if condition body >)
for_statement: (block initialize (loop condition (block body*) update))
foreach_statement: (each #1.?pair.#1|#1 #0 body)
while_statement: (loop condition body)
do_statement: (loop (nothing) body (if condition (nothing) (break)))
switch_statement match_expression: (switch condition body.*)
case_statement default_statement: (case (block value) +)
match_conditional_expression match_default_expression: (arm (block conditional_expressions.*) return_expression)
try_statement: (try body (block @catch_clause*.body) @finally_clause)
named_label_statement: (label (word #0))
goto_statement: (goto (word #0))
return_statement: (return #0)
yield_expression: (yield #0)
throw_expression: (throw #0)
break_statement: (break)
continue_statement: (continue)

[groups]
request: $request $req request Request ServerRequestInterface Input input

[library]
{$_GET,$_POST,$_REQUEST,$_COOKIE}: input
$_FILES.[].[]: input if 0 matches ^(name|type|full_path)$
$_SERVER.[]: input if 0 matches ^(http_|request_uri|query_string|php_self|path_info|php_auth)
{getallheaders,apache_request_headers,request}(): input
file_get_contents(): input if 0 matches ^php://input
{filter_input,filter_input_array}(): input if 2 absent
filter_input(): input if 2 is FILTER_DEFAULT,FILTER_UNSAFE_RAW
<request>.{input,get,query,post,all,only,except,cookie,header,json,getContent,getQueryParams,getParsedBody,getParam,
  getGet,getPost,getVar}(): input
$request.{query,request,cookies,headers}: input
Route@: handler
$argv: local-input

{intval,floatval,doubleval,boolval,abs,round,floor,ceil,number_format,strtotime,hexdec,absint}(): number
{isset,empty,count,strlen,sizeof,md5,sha1,hash,crc32,bin2hex,password_hash,date,gettype,filter_input}(): clean
{is_numeric,is_int,is_float,ctype_digit,ctype_alnum,ctype_alpha,ctype_xdigit}(): check 0
filter_var(): number if 1 is FILTER_SANITIZE_NUMBER_INT,FILTER_SANITIZE_NUMBER_FLOAT;
  check 0 if 1 is FILTER_VALIDATE_INT,FILTER_VALIDATE_FLOAT,FILTER_VALIDATE_BOOLEAN,FILTER_VALIDATE_BOOL,FILTER_VALIDATE_IP
filter_var(): quotes 0 if 1 is FILTER_SANITIZE_MAGIC_QUOTES,FILTER_SANITIZE_ADD_SLASHES
{htmlspecialchars,htmlentities}(): quotes 0 if 1 is ENT_QUOTES
settype(): require 0 if 1 matches int|float|double|bool
{exit,die,abort,wp_die}(): exit
{trim,ltrim,rtrim,strtolower,strtoupper,strval,json_decode,parse_url,array_values,wp_unslash}(): keep 0
{urldecode,rawurldecode,html_entity_decode,htmlspecialchars_decode,stripslashes,base64_decode}(): decode 0
realpath(): normalise 0
{in_array,array_key_exists,array_search}(): contains 1 0
{strpos,stripos,str_contains}(): contains 0 1
str_starts_with(): starts-with 0 1
{strcmp,strcasecmp}(): compare 0 1
preg_match(): copy 1 2; match 0 1
{preg_replace,str_replace,str_ireplace}(): replace 0 2 1
{sprintf,vsprintf}(): format 0 1+
{implode,join}(): concat 0+
array_push(): push 0 1+
parse_str(): copy 0 1
