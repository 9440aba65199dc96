// JavaScript, TypeScript and TSX.
[settings]
exported: inside=export_statement inside=class_body inside=object inside=assignment_expression
entry-points: main constructor
constructors: constructor
scalars: number boolean bigint
carriers: string any
untyped: any unknown object

[roles]
function: function_declaration function_expression generator_function generator_function_declaration arrow_function
  method_definition
branch: if_statement for_statement for_in_statement while_statement do_statement switch_case catch_clause
  ternary_expression
identifier: identifier property_identifier private_property_identifier shorthand_property_identifier
  shorthand_property_identifier_pattern type_identifier
string: string template_string
literal: number true false null undefined regex
comment: comment html_comment

[definitions]
function_declaration generator_function_declaration method_definition: function name
class_declaration abstract_class_declaration interface_declaration enum_declaration type_alias_declaration: type name
internal_module: module name
variable_declarator public_field_definition field_definition pair if value.body: function name|property|key
assignment_expression if right.body: function left
variable_declarator public_field_definition field_definition: variable name|property

[names]
member_expression: property

[calls]
call_expression: function
new_expression: constructor

[imports]
import_statement export_statement: source
call_expression if function.=require|function.?import: arguments.@string

[lowering]
identifier if ^.?formal_parameters: (declare (word _))
identifier if ^.?import_clause: (declare (word _) (nothing) (import (quoted ^.^.source)))
object_pattern array_pattern if ^.?formal_parameters: (declare (list *))
assignment_pattern if ^.?formal_parameters: (declare left (nothing) right)
rest_pattern if ^.?formal_parameters: (declare (spread #0))
required_parameter: (declare pattern type value decorator*)
optional_parameter: (declare pattern type (null) decorator*)
accessibility_modifier if ^.pattern: (declare (word ^.pattern) ^.type)
identifier type_identifier predefined_type: (word _)
property_identifier private_property_identifier: (text _)
generic_type: name
nested_type_identifier: (field module (word name))
union_type array_type as_expression satisfies_expression non_null_expression: #0
type_assertion: #-1
interface_declaration type_alias_declaration function_signature method_signature abstract_method_signature
  ambient_declaration index_signature object_type function_type literal_type: (nothing)
number: (number _)
true: (true)
false: (false)
null undefined: (null)
this: (this)
super: (super)
string: (quoted _)
regex: (text pattern)
template_string: (concat *)
string_fragment escape_sequence: (text _)
member_expression if object.=module.^.property.=exports: "exports"
member_expression: (field object (word property))
subscript_expression: (index object index)
call_expression if function.=require.^.arguments.#0.?string: (import (quoted arguments.#0))
// A tag gets the pieces apart, as bound parameters.
call_expression if arguments.?template_string: (block arguments (call function))
call_expression: (call function arguments.*)
new_expression: (new constructor arguments.*)
spread_element rest_pattern: (spread #0)
array object object_pattern array_pattern: (list *)
pair pair_pattern: (pair key value)
shorthand_property_identifier shorthand_property_identifier_pattern: (pair (text _) (word _))
assignment_pattern object_assignment_pattern: left
binary_expression: (binary (word operator) left right)
unary_expression: (unary (word operator) argument)
update_expression: (update (word operator) argument)
ternary_expression if_statement: (if condition consequence alternative)
assignment_expression: (assign left right)
augmented_assignment_expression: (update (word operator) left right)
variable_declarator: (declare name type value)
public_field_definition field_definition: (declare (word name|property) type value)
lexical_declaration variable_declaration: (all *)
statement_block class_body sequence_expression: (block *)
function_declaration generator_function_declaration: (function (word name) (block parameters.*) body)
function_expression generator_function: (function (nothing) (block parameters.*) body)
arrow_function if parameter: (function (nothing) (block (declare parameter)) (return body))
arrow_function if body.?statement_block: (function (nothing) (block parameters.*) body)
arrow_function: (function (nothing) (block parameters.*) (return body))
method_definition if ^.?object: (pair (text name) (function (nothing) (block parameters.*) body))
method_definition: (all parameters.*.@accessibility_modifier
  (function (word name) (block parameters.*) body (block decorator* <.?decorator)))
class class_declaration abstract_class_declaration:
  (class (word name) (block @class_heritage.@extends_clause.value|@class_heritage.#0) body (block decorator*))
for_statement: (block initializer (loop condition body increment))
for_in_statement: (each (declare left) right body)
while_statement: (loop condition body)
do_statement: (loop (nothing) body (if condition (nothing) (break)))
switch_statement: (switch value body.*)
switch_case switch_default: (case (block value) body*)
try_statement: (try body (block handler.body) finalizer)
labeled_statement: (switch (mix) (arm (block) body))
return_statement: (return #0)
yield_expression: (yield #0)
throw_statement: (throw #0)
break_statement: (break)
continue_statement: (continue)
import_statement: (all @import_clause.* @import_require_clause)
import_require_clause: (declare #0 (nothing) (import (quoted source)))
named_imports: (all *)
namespace_import: (declare #0 (nothing) (import (quoted ^.^.source)))
import_specifier export_specifier if ^.^.^.source|^.^.source:
  (declare (word alias|name) (nothing) (import (quoted ^.^.^.source|^.^.source) (word name)))
export_specifier if alias: (declare (word alias) (nothing) name)
export_statement if value: (assign "exports" value)
export_statement if 'default': (block declaration (assign "exports" (word declaration.name)))
export_statement: (all declaration @export_clause.*)
jsx_element jsx_self_closing_element: (block * (mix))
jsx_attribute: (pair (text #0) #1)

[groups]
request: req request Request IncomingMessage NextRequest NextApiRequest FastifyRequest
response: res resp response reply Response ServerResponse NextApiResponse FastifyReply
router: app router server fastify Router express

[library]
<request>.{query,body,params,headers,cookies,url,originalUrl,files,payload,rawBody,nextUrl} ctx.{query,params}: input
<request>.{param,get,header,json,formData,text}() req.query(): input
<request>.on(): input if 0 matches ^data$
{socket,ws}.on(): input if 0 lacks ^(connection|connect|close|error|disconnect|open|end|timeout)$
{io,wss}.on(): callback socket if 0 matches ^connect(ion)?$
location.{hash,search} document.{URL,documentURI,referrer} event.{queryStringParameters,pathParameters}: input
{Body,Query,Param,Headers,UploadedFile}@: input
<router>.{get,post,put,patch,delete,all,use}() {http,https}.createServer(): callback req res if 1 present
{http,https}.createServer(): callback req res
process.{argv,env}: local-input

{parseInt,parseFloat,Number,Boolean,BigInt,Date}() Number.{parseInt,parseFloat}() Math.{floor,ceil,round,abs,min,max,trunc}(): number
*.length: length
console.*() *.digest(): clean
Number.{isInteger,isSafeInteger,isFinite}() validator.{isInt,isNumeric,isAlphanumeric,isAlpha,isUUID,isMongoId,isIP,isIn}(): check 0
isNaN(): reject 0
process.exit(): exit
{String,URL,URLSearchParams,RegExp,structuredClone,Set,Map}() JSON.parse() {url,querystring,qs}.parse() {Buffer,Array}.from()
  Object.freeze() Promise.resolve(): keep 0
URL.{host,hostname,origin} url.parse.{host,hostname}: keep
{decodeURIComponent,decodeURI,unescape,atob}(): decode 0
path.{join,resolve,normalize}(): normalise 0+
path.relative(): normalise 1
*.{test,exec}(): match self 0 if self literal
*.test(): match self 0
*.match(): match 0 self
*.{replace,replaceAll}(): replace 0 self 1
{util,Bluebird,Promise}.promisify(): wrap 0
util.format(): format 0 1+
*.{concat,join}(): concat self 0+
Object.assign(): shuffle 0 1+
*.push(): push self 0+
*.add(): shuffle self 0
*.set(): put self 0 1
*.{get,at}(): get self 0
*.pop(): remove self
*.shift(): shuffle self
