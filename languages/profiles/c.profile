// C and C++.
[settings]
exported: without=static
entry-points: main wmain WinMain DllMain setup loop operator* ~*
traits: typed implicit-this project-globals hidden-references pointers
scalars: int long short unsigned float double bool size_t ssize_t off_t int16_t int32_t int64_t uint16_t uint32_t
  uint64_t DWORD
untyped: auto void char wchar_t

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

[lowering]
identifier field_identifier if ^.?declaration|^.?field_declaration:
  (declare (word _) (name ^.type) (loose ^.default_value.?number_literal))
pointer_declarator if ^.?declaration|^.?field_declaration: (declare (pointer declarator) (name ^.type))
array_declarator if ^.?declaration|^.?field_declaration: (declare (array declarator size) (name ^.type))
// `File in(path);` has the form of a prototype.
function_declarator if declarator.?identifier.^.^.?declaration.^.?compound_statement:
  (declare declarator (name ^.type) (new (name ^.type) parameters.*.type))
function_declarator if declarator.?parenthesized_declarator: declarator.#-1
function_declarator: (nothing)
init_declarator if value.?argument_list: (declare declarator (name ^.type) (new (name ^.type) value.*))
init_declarator if ^.@storage_class_specifier.^.^.?compound_statement|^.@type_qualifier.=volatile:
  (declare declarator (name ^.type) (loose value))
init_declarator: (declare declarator (name ^.type) value)
pointer_declarator: (pointer declarator)
array_declarator: (array declarator size)
structured_binding_declarator: (list *)
namespace_identifier if ^.^.?function_declarator: (declare (nothing) (word _))
identifier field_identifier type_identifier namespace_identifier primitive_type: (word _)
template_function template_type template_method: (name _)
qualified_identifier if scope.=std: name
qualified_identifier if scope: (field scope (name name))
type_descriptor if declarator: (pointer (name type))
type_descriptor: (name type)
declaration if @storage_class_specifier.=extern: (nothing)
declaration if value: (declare (name declarator) (name type) value)
declaration field_declaration: (all type.body declarator*)
parameter_declaration if _.=void: (nothing)
parameter_declaration optional_parameter_declaration: (declare declarator (name type) default_value)
struct_specifier union_specifier class_specifier enum_specifier: body
field_declaration_list: (class (name ^.name|^.^.declarator) (block (name ^.@base_class_clause.*)) (block *))
type_definition if type.name: (all type.body (class (name declarator) (block (name type))))
type_definition: type.body
enumerator_list: (all *)
enumerator: (declare (word name) (nothing) value)
function_definition: (function (name declarator)
  (block declarator.parameters.*|declarator.#-1.parameters.*|declarator.declarator.declarator.parameters.*)
  (block @field_initializer_list.* body @try_statement) (block)
  declarator.declarator.scope|declarator.#-1.declarator.scope (name type))
field_initializer: (assign (field (this) (name #0)) #-1.#0)
lambda_expression: (function (nothing) (block declarator.parameters.*) body)
template_declaration: #-1
namespace_definition linkage_specification: body
preproc_def if value: (declare (word name) (nothing) (macro value))
preproc_if preproc_elif if condition.=0: alternative
preproc_if preproc_ifdef preproc_elif preproc_elifdef: (if (mix) (block +) alternative)
preproc_def preproc_include preproc_function_def preproc_call using_declaration alias_declaration
  static_assert_declaration friend_declaration attribute_specifier attribute_declaration: (nothing)
number_literal: (number _)
string_literal char_literal: (quoted _)
raw_string_literal: (text @raw_string_content)
concatenated_string: (concat *)
true: (true)
false: (false)
null: (null)
this: (this)
field_expression: (field argument (name field))
subscript_expression: (index argument index|indices.#0)
call_expression if function.name.=static_cast|function.name.=reinterpret_cast|function.name.=const_cast:
  (cast function.arguments.#0 arguments.#0)
call_expression: (call function arguments.*)
new_expression if declarator: (cast (pointer (name type)) (call "new[]" (sizeof (name type)) declarator.length))
new_expression: (new (name type) arguments.*)
delete_expression: (call "delete" #-1)
initializer_list: (list *)
initializer_pair: (pair (key designator.#0) value)
cast_expression compound_literal_expression: (cast type value)
sizeof_expression: (sizeof type|value)
offsetof_expression alignof_expression: (mix)
pointer_expression if operator.=&: (address argument)
pointer_expression: (deref argument)
binary_expression: (binary (word operator) left right)
unary_expression: (unary (word operator) argument)
update_expression: (update (word operator) argument)
conditional_expression if_statement: (if condition consequence alternative)
assignment_expression if operator.==: (assign left right)
assignment_expression: (update (word operator) left right)
compound_statement declaration_list preproc_else comma_expression condition_clause: (block *)
for_statement: (block initializer (loop condition body update))
for_range_loop: (each (declare declarator (name type)) right body)
while_statement: (loop condition body)
do_statement: (loop (nothing) body (if condition (nothing) (break)))
switch_statement: (switch condition body.*)
case_statement: (case (block value) +)
try_statement: (try body (block @catch_clause*.body))
labeled_statement: (label (word label) #1)
goto_statement: (goto (word label))
return_statement co_return_statement: (return #0)
throw_statement: (throw #0)
break_statement: (break)
continue_statement: (continue)

[library]
{recv,recvfrom,SSL_read,mbedtls_ssl_read,lwip_recv}(): input 1; write-bytes 1 2
getenv(): input if 0 matches ^(query_string|request_uri|path_info|http_(cookie|referer|user_agent))$
{getenv,_wgetenv,secure_getenv,readline}(): local-input
{fgets,fgetws}(): local-input 0; write-chars 0 1
{gets,fread}(): local-input 0
read(): local-input 1; write-bytes 1 2
getline(): local-input 0 if 2 present; copy 0 1 if 2 absent
{scanf,wscanf}(): local-input 1+
{fscanf,fwscanf}(): local-input 2+
{cin,wcin,optarg}: local-input

{atoi,atol,atoll,strtol,strtoul,strtoll,strtoull,strtod,atof,stoi,stol,stoul,ntohs,ntohl}(): number
{strlen,wcslen}(): length 0
*.{size,length}(): length self
{exit,_exit,_Exit,abort,err,errx,longjmp,siglongjmp,ExitProcess,terminate,__builtin_unreachable}(): exit
{strcmp,strcasecmp,strncmp,wcscmp,_stricmp}(): compare 0 1
*.compare(): compare self 0
{strstr,strchr,wcsstr}(): search 0 1
strpbrk(): reject 0
{strdup,_strdup,wcsdup,string,wstring,move,QString}(): keep 0
realpath(): normalise 0; copy 0 1
sscanf(): copy 0 2
*.{append,assign}(): append 0 self
*.{push_back,emplace_back}(): push self 0
*.at(): get self 0

{malloc,alloca,_alloca,ALLOCA,xmalloc,kmalloc,kzalloc,pvPortMalloc,g_malloc}(): allocate 0
{calloc,new[]}(): allocate 0 1
realloc(): allocate 1
{free,delete,kfree,vPortFree,g_free,OPENSSL_free}(): free 0
{strcpy,wcscpy,stpcpy,lstrcpy,lstrcpyA,lstrcpyW,_tcscpy}(): copy-string 0 1
{strncpy,wcsncpy,strlcpy,_tcsncpy}(): copy-string 0 1 2
{strcat,wcscat,lstrcat,lstrcatA,lstrcatW,_tcscat}(): append-string 0 1
{strncat,wcsncat,strlcat,_tcsncat}(): append-string 0 1 2
{memcpy,memmove,CopyMemory}(): write-bytes 0 2; copy 1 0
{wmemcpy,wmemmove}(): write-chars 0 2; copy 1 0
{memset,wmemset}(): fill 0 1 2
{sprintf,vsprintf,wsprintf}(): format 1 2+ 0 unbounded
{snprintf,_snprintf,vsnprintf,_vsnprintf,swprintf,_snwprintf,sprintf_s}(): write-chars 0 1; format 2 3+ 0
{asprintf,vasprintf}(): format 1 2+ 0
