[settings]
exported: without=private
entry-points: main readObject writeObject readResolve writeReplace serialVersionUID
traits: typed implicit-this project-globals
scalars: int long short float double boolean Integer Long Short Float Double Boolean UUID BigDecimal BigInteger
  LocalDate LocalDateTime Instant
carriers: String List Set Map MultiValueMap Optional MultipartFile byte
untyped: var Object

[roles]
function: method_declaration constructor_declaration compact_constructor_declaration lambda_expression
  static_initializer
branch: if_statement for_statement enhanced_for_statement while_statement do_statement switch_label catch_clause
  ternary_expression
identifier: identifier type_identifier
string: string_literal character_literal
literal: decimal_integer_literal hex_integer_literal octal_integer_literal binary_integer_literal
  decimal_floating_point_literal hex_floating_point_literal true false null_literal
comment: line_comment block_comment

[definitions]
method_declaration constructor_declaration: method name
class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration: type name
variable_declarator enum_constant: variable name

[names]
generic_type superclass: #0
scoped_type_identifier annotated_type: #-1
scoped_identifier: name
array_type: element

[calls]
method_invocation: name
object_creation_expression: type

[imports]
import_declaration: #0

[lowering]
identifier if ^.?inferred_parameters: (declare (word _))
identifier: (word _)
type_identifier generic_type scoped_type_identifier integral_type floating_point_type boolean_type array_type
  annotated_type: (name _)
decimal_integer_literal hex_integer_literal octal_integer_literal binary_integer_literal: (number _)
string_literal character_literal: (quoted _)
true: (true)
false: (false)
null_literal: (null)
this: (this)
super: (super)
class_literal method_reference: (mix)
field_access: (field object (word field))
array_access: (index array index)
method_invocation if object: (call (field object (word name)) arguments.*)
method_invocation: (call (word name) arguments.*)
explicit_constructor_invocation: (call constructor arguments.*)
object_creation_expression if @class_body: (block @class_body (new type arguments.*))
object_creation_expression: (new type arguments.*)
array_creation_expression if value: value
array_creation_expression: (block dimensions* (mix))
array_initializer: (list *)
cast_expression: (cast type value)
instanceof_expression: (block (declare (word name) right left) (mix))
binary_expression: (binary (word operator) left right)
unary_expression: (unary (word operator) operand)
update_expression: (update "++" #0)
ternary_expression if_statement: (if condition consequence alternative)
assignment_expression if operator.==: (assign left right)
assignment_expression: (update (word operator) left right)
local_variable_declaration field_declaration constant_declaration: (all declarator*)
// A framework may set any field that is not final.
variable_declarator if ^.?local_variable_declaration|^.?constant_declaration|^.@modifiers.'final':
  (declare (word name) ^.type value)
variable_declarator: (declare (word name) ^.type (loose value))
formal_parameter resource if name: (declare (word name) type value @modifiers.*)
spread_parameter: (declare (spread (word @variable_declarator.name)))
annotation marker_annotation: (name name)
method_declaration constructor_declaration compact_constructor_declaration:
  (function (word name) (block parameters.*) body (block @modifiers.*) (nothing) type)
lambda_expression if parameters.?identifier: (function (nothing) (block (declare parameters)) (return body))
lambda_expression: (function (nothing) (block parameters.*) (return body))
class_declaration interface_declaration enum_declaration record_declaration: (class (word name)
  (block superclass.#0 interfaces.#0.* @extends_interfaces.#0.*) (block parameters.* body.*) (block (word 'enum') @modifiers.*))
class_body: (class (nothing) (block ^.type) (block *))
enum_constant: (all arguments.* body)
block constructor_body enum_body_declarations synchronized_statement: (block *)
package_declaration import_declaration module_declaration annotation_type_declaration receiver_parameter: (nothing)
for_statement: (block init* (loop condition body (block update*)))
enhanced_for_statement: (each (declare (word name) type) value body)
while_statement: (loop condition body)
do_statement: (loop (nothing) body (if condition (nothing) (break)))
switch_expression: (switch condition body.*)
switch_block_statement_group: (case (block @switch_label*.*) *)
switch_rule: (arm (block @switch_label.*) #-1)
switch_label: (nothing)
try_statement try_with_resources_statement: (try (block resources.* body.*) (block @catch_clause*.body) @finally_clause)
labeled_statement: (switch (mix) (arm (block) #1))
return_statement: (return #0)
throw_statement: (throw #0)
break_statement: (break)
continue_statement: (continue)

[groups]
request: HttpServletRequest ServletRequest HttpServletRequestWrapper MultipartHttpServletRequest WebRequest
  NativeWebRequest ServerRequest request req getRequest
response: HttpServletResponse ServletResponse response resp getResponse

[library]
<request>.{getParameter,getParameterValues,getParameterMap,getParameterNames,getHeader,getHeaders,getHeaderNames,
  getCookies,getQueryString,getRequestURI,getRequestURL,getPathInfo,getInputStream,getReader,getPart,getParts,
  queryParam,queryParams,pathVariable}(): input
HttpExchange.{getRequestURI,getRequestBody,getRequestHeaders}() Socket.getInputStream(): input
UriInfo.{getQueryParameters,getPathParameters}() Context.{queryParam,pathParam,formParam,body,header}(): input
{RequestParam,PathVariable,RequestBody,RequestHeader,CookieValue,RequestPart,MatrixVariable,QueryParam,PathParam,
  FormParam,HeaderParam,CookieParam,BeanParam}@: input
{RequestMapping,GetMapping,PostMapping,PutMapping,PatchMapping,DeleteMapping,GET,POST,PUT,DELETE}@: handler
{AuthenticationPrincipal,SessionAttribute,RequestAttribute,Context,Value,CurrentUser}@: trusted
System.in: local-input
System.getenv(): local-input
<request>.getSession(): returns HttpSession
<response>.setContentType(): mark plain true if 0 matches json|text/plain|octet|csv|pdf|image
<response>.{getWriter,getOutputStream}(): returns ResponseWriter if self.plain absent
SecureRandom.{getInstance,getInstanceStrong}(): returns SecureRandom
Runtime.getRuntime(): returns Runtime
*.createStatement(): returns Statement

{Integer,Long,Short,Double,Float,Boolean}.{parseInt,parseLong,parseShort,parseDouble,parseFloat,parseBoolean,valueOf}()
  UUID.fromString() {BigDecimal,BigInteger}() {LocalDate,LocalDateTime,Instant}.parse(): number
*.{digest,getClass}(): clean
StringUtils.{isNumeric,isAlpha,isAlphanumeric}() NumberUtils.{isDigits,isCreatable}(): check 0
System.exit(): exit
{String,StringBuilder,StringBuffer,StringReader,InputStreamReader,BufferedReader,ByteArrayInputStream,InputSource}()
  String.valueOf() {Objects,Optional}.{requireNonNull,of,ofNullable}() URI.create() Pattern.compile(): keep 0
*.{getBytes,toCharArray,intern,getHost,toURL,toURI,getAbsolutePath}(): keep self
{URLDecoder,StringEscapeUtils,HtmlUtils}.{decode,unescapeHtml,unescapeHtml4,htmlUnescape}(): decode 0
{File,URL,URI}(): keep 0+
{Paths,Path}.{get,of}(): keep 0+; returns Path
{File,Path}.{toPath,toAbsolutePath}(): keep self; returns Path
Path.resolve(): concat self 0; returns Path
Path.toFile(): keep self; returns File
*.getCanonicalPath(): normalise self
*.getCanonicalFile(): normalise self; returns File
*.{normalize,toRealPath}(): normalise self; returns Path
Pattern.matches(): match-whole 0 1
*.matcher(): match-whole self 0
*.{matches,find}(): keep self if 0 absent
*.matches(): match-whole 0 self
*.{replace,replaceAll}(): replace 0 self 1 if 2 absent
{String,MessageFormat}.format(): format 0 1+
*.formatted(): format self 0+
*.concat(): concat self 0
String.join(): concat 0+
*.append(): append 0 self
*.charAt(): get self 0
Properties.getProperty(): setting 0 1
{ArrayList,LinkedList,Vector,ArrayDeque,Stack}(): list if 0 absent
{Arrays,List,Set}.{asList,of}(): list 0+
System.arraycopy(): copy 0 2
*.read(): copy self 0 if 0 present
*.{add,addElement,addLast,offer,push}(): push self 0 if 1 absent; shuffle self 1 if 1 present
*.{put,putIfAbsent,setProperty,set}(): put self 0 1 if 1 present
*.{get,getOrDefault}(): get self 0 1
*.remove(): remove self 0
