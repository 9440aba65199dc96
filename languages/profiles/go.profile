[settings]
exported: capital
entry-points: main init Test* Benchmark* Example* Fuzz*
traits: typed folder-globals
scalars: int int8 int16 int32 int64 uint uint16 uint32 uint64 float32 float64 bool
untyped: any error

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

[lowering]
identifier field_identifier if ^.?const_spec|^.?parameter_declaration|^.?field_declaration:
  (declare (word _) ^.type ^.value)
// The linker can set a package's variables.
identifier if ^.?var_spec: (declare (word _) ^.type (loose ^.value))
identifier type_identifier blank_identifier: (word _)
qualified_type: (field (word package) (word name))
pointer_type slice_type array_type: #-1
generic_type: type
map_type function_type channel_type interface_type struct_type package_clause type_alias: (nothing)
int_literal: (number _)
interpreted_string_literal raw_string_literal rune_literal: (quoted _)
true: (true)
false: (false)
nil: (null)
iota: (mix)
selector_expression: (field operand (word field))
index_expression: (index operand index)
slice_expression: (mix operand)
call_expression if function.=make|function.=new: (new arguments.#0)
call_expression: (call function arguments.*)
variadic_argument: (spread #0)
composite_literal if type.?slice_type|type.?array_type|type.?implicit_length_array_type|type.?map_type: (list body.*)
composite_literal: (new type body.*)
literal_value: (list *)
keyed_element: (pair key value)
expression_list if #1: (list *)
type_assertion_expression type_conversion_expression: (cast type operand)
binary_expression: (binary (word operator) left right)
unary_expression if operator.=&: (address operand)
unary_expression if operator.=*|operator.=<-: (loose operand)
unary_expression: (unary (word operator) operand)
inc_statement dec_statement: (update "++" #0)
short_var_declaration receive_statement: (declare left (nothing) right)
assignment_statement if operator.==: (assign left right)
assignment_statement: (update (word operator) left right)
send_statement: (update "+" channel value)
parameter_declaration if name: (all name*)
parameter_declaration: (declare (nothing) type)
variadic_parameter_declaration: (declare (spread name) type)
var_spec const_spec field_declaration: (all name*)
var_declaration var_spec_list const_declaration type_declaration import_declaration import_spec_list: (all *)
import_spec if name: (declare (word name) (nothing) (import (quoted path)))
import_spec: (declare (package path) (nothing) (import (quoted path)))
type_spec: (class (word name)
  (block type.#0.*.#0.?type_identifier type.#0.*.#0.?qualified_type) (block type.@field_declaration_list.*))
function_declaration method_declaration: (function (word name) (block parameters.*) body (block) receiver.#0
  result.?type_identifier|result.?pointer_type|result.?qualified_type)
func_literal: (function (nothing) (block parameters.*) body)
block statement_list: (block *)
if_statement: (block initializer (if condition consequence alternative))
for_statement if @range_clause: (each (declare #0.left.#-1) #0.right body)
for_statement if @for_clause: (block #0.initializer (loop #0.condition body #0.update))
for_statement if #1: (loop #0 body)
for_statement: (loop (nothing) body)
expression_switch_statement: (block initializer (switch value @expression_case* @default_case))
type_switch_statement: (block initializer (declare alias (nothing) value) (switch (mix) @type_case* @default_case))
select_statement: (switch (mix) *)
expression_case if @statement_list.@fallthrough_statement: (case (block value.*) @statement_list)
expression_case: (arm (block value.*) @statement_list)
type_case communication_case: (arm (block (mix)) communication @statement_list)
default_case: (arm (block) @statement_list)
labeled_statement: (label (word label) #1)
goto_statement: (goto (word #0))
return_statement: (return #0)
break_statement: (break)
continue_statement: (continue)

[groups]
context: Context Ctx RequestCtx

[library]
http.Request.{URL,Header,Form,PostForm,MultipartForm,Body,RequestURI} {Context,Ctx}.Request.{URL,Header,Form,Body}: input
Request.{FormValue,PostFormValue,FormFile,PathValue,Cookie,Cookies,Referer,UserAgent}(): input
{gin,echo,fiber}.<context>.{Query,DefaultQuery,QueryArray,QueryParam,QueryParams,Param,Params,PostForm,DefaultPostForm,
  FormValue,FormFile,GetHeader,GetQuery,GetRawData,Cookie,Cookies,Body}(): input
{gin,echo,fiber}.<context>.{Bind,BindJSON,BindQuery,ShouldBind,ShouldBindJSON,ShouldBindQuery,BodyParser}(): input 0
mux.Vars() chi.URLParam() httprouter.Params.ByName(): input
net.Conn.Read(): input 0
os.{Args,Stdin}: local-input
os.{Getenv,LookupEnv}() flag.{Arg,Args}(): local-input

strconv.{Atoi,ParseInt,ParseUint,ParseFloat,ParseBool}() uuid.{Parse,MustParse}() net.ParseIP() time.Parse()
  {int,int32,int64,uint,uint32,uint64,float64}(): number
{len,cap}() hex.EncodeToString() *.{Sum,Sum256,Error}() {errors,log}.{New,Is,As,Print,Printf,Println}() fmt.Errorf(): clean
panic() os.Exit() log.{Fatal,Fatalf,Fatalln,Panic,Panicf}(): exit
string() strings.{TrimSpace,ToLower,ToUpper,NewReader}() bytes.{NewReader,NewBuffer}() url.{Parse,ParseRequestURI}()
  {io,ioutil}.ReadAll() {json,xml,bufio}.{NewDecoder,NewReader,NewScanner}() regexp.{MustCompile,Compile}(): keep 0
{URL,Parse,ParseRequestURI}.Host: keep
*.Hostname(): keep self
url.{QueryUnescape,PathUnescape}() html.UnescapeString(): decode 0
{filepath,path}.{Join,Clean,Abs,EvalSymlinks}(): normalise 0+
filepath.Rel(): normalise 1
strings.HasPrefix(): starts-with 0 1
{strings,slices}.{Contains,ContainsAny,Index}(): contains 0 1
strings.EqualFold(): equals 0 1
regexp.MatchString(): match 0 1
*.MatchString(): match self 0
*.ReplaceAllString(): replace self 0 1
strings.{Replace,ReplaceAll}(): replace 1 0 2
fmt.Sprintf(): format 0 1+
fmt.Fprintf(): format 1 2+ 0
fmt.{Sprint,Sprintln}() strings.Join(): concat 0+
append(): push 0 1+
{json,xml,yaml}.Unmarshal(): copy 0 1
copy(): copy 1 0
*.{Decode,Read}(): copy self 0
*.{WriteString,Write}(): append 0 self
*.Get(): get self 0
URL.Query(): keep self
