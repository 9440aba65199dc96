//! Reads Verilog as written, with no macro expanded, and finds its statements from the tokens alone.

use astli_syntax::SyntaxKind::{self, *};
use cordon_findings::{Finding, Source};

use super::rules::complexity;
use super::stream::{Class, Stream};

/// A run of statements, with the one that is being read.
#[derive(Default)]
struct Block {
    closer: Option<SyntaxKind>,
    statement: Option<usize>,
    brackets: u32,
    /// Set while that statement is a routine.
    routine: Option<Routine>,
}

struct Routine {
    name: Option<String>,
    decisions: usize,
    /// A module holds many processes, so its decisions do not add up.
    is_process: bool,
}

fn closer(opener: SyntaxKind) -> Option<SyntaxKind> {
    Some(match opener {
        BEGIN_KW => END_KW,
        CASE_KW | CASEX_KW | CASEZ_KW => ENDCASE_KW,
        MODULE_KW => ENDMODULE_KW,
        PACKAGE_KW => ENDPACKAGE_KW,
        CLASS_KW => ENDCLASS_KW,
        FUNCTION_KW => ENDFUNCTION_KW,
        TASK_KW => ENDTASK_KW,
        GENERATE_KW => ENDGENERATE_KW,
        _ => return None,
    })
}

/// Also returns the processes that are too complex.
pub(super) fn stream(source: &Source) -> (Stream, Vec<Finding>) {
    let text = source.text();
    let mut tokens = astli_syntax::tokenize(text);
    tokens.retain(|token| !token.kind.is_trivia() && token.kind != EOF);
    let (mut stream, mut findings) = (Stream::new(source.id(), "verilog"), Vec::new());
    let mut blocks = vec![Block::default()];
    let (mut module, mut is_prototype) = (None, false);
    let mut tokens = tokens.iter().peekable();
    while let Some(token) = tokens.next() {
        let (kind, bytes) = (token.kind, token.start as usize..token.end as usize);
        // A directive belongs to no statement, and takes the rest of its line.
        if ["`timescale", "`default_nettype", "`include", "`resetall"].contains(&token.text(text)) {
            let line_end = source.line_span(source.line_of(token.start)).end;
            while tokens.next_if(|next| next.start < line_end).is_some() {}
            continue;
        }
        let closed = blocks.iter().rposition(|block| block.closer == Some(kind));
        blocks.truncate(closed.unwrap_or(blocks.len()));
        let Some(block) = blocks.last_mut() else { break };
        if block.statement.is_none() {
            block.statement = Some(stream.position());
            is_prototype =
                matches!(kind, EXTERN_KW | IMPORT_KW | EXPORT_KW | PURE_KW | TYPEDEF_KW | MODPORT_KW);
            let is_process = matches!(
                kind,
                ALWAYS_KW | ALWAYS_COMB_KW | ALWAYS_FF_KW | ALWAYS_LATCH_KW | FUNCTION_KW | TASK_KW
            );
            block.routine = is_process.then_some(Routine { name: None, decisions: 0, is_process });
        }
        stream.push(class(kind), token.text(text), bytes);
        match kind {
            L_PAREN | L_BRACE | L_BRACK | APOSTROPHE_L_BRACE => block.brackets += 1,
            R_PAREN | R_BRACE | R_BRACK => block.brackets = block.brackets.saturating_sub(1),
            MODULE_KW => {
                let name = tokens.next_if(|next| next.kind == IDENT);
                name.inspect(|name| {
                    stream.push(Class::Title, name.text(text), name.start as usize..name.end as usize)
                });
                module = name.map(|name| name.text(text).to_owned());
                block.routine = Some(Routine { name: module.clone(), decisions: 0, is_process: false });
            }
            _ => {}
        }
        // The label of a block.
        if (kind == BEGIN_KW || closed.is_some()) && tokens.next_if(|next| next.kind == COLON).is_some() {
            tokens.next();
        }
        let ends = (closed.is_some() || kind == SEMICOLON && block.brackets == 0)
            && tokens.peek().is_none_or(|next| next.kind != ELSE_KW);
        if let Some(start) = block.statement.take_if(|_| ends) {
            stream.end_statement(start);
            block.brackets = 0;
            if let Some(Routine { name, decisions, is_process }) = block.routine.take() {
                let span = stream.span(start..stream.position());
                let found = complexity::finding(span, "this block", decisions).filter(|_| is_process);
                findings.extend(found.map(|finding| Finding { symbol: module.clone(), ..finding }));
                stream.end_routine(start, name);
            }
        }
        if matches!(
            kind,
            IF_KW | CASE_KW | CASEX_KW | CASEZ_KW | FOR_KW | WHILE_KW | FOREACH_KW | REPEAT_KW | QUESTION
        ) && let Some(routine) = blocks.iter_mut().rev().find_map(|block| block.routine.as_mut())
        {
            routine.decisions += 1;
        }
        let opened = closer(kind).filter(|_| !is_prototype && blocks.len() < MAX_DEPTH);
        blocks.extend(opened.map(|closer| Block { closer: Some(closer), ..Block::default() }));
    }
    (stream, findings)
}

/// Deeper blocks are read as a part of the one around them.
const MAX_DEPTH: usize = 256;

fn class(kind: SyntaxKind) -> Class {
    match kind {
        IDENT | ESCAPED_IDENT | TICK_IDENT => Class::Name,
        INT_LITERAL
        | BASED_LITERAL
        | UNBASED_UNSIZED_LITERAL
        | REAL_LITERAL
        | TIME_LITERAL
        | STRING_LITERAL => Class::Literal,
        _ => Class::Fixed,
    }
}
