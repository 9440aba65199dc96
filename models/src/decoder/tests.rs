//! Each family as a tiny generated GGUF file, against the logits that llama.cpp gives for the same file.

use std::path::Path;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};

use super::{Config, Decoder, Sequence, Step};
use crate::gguf::Gguf;
use crate::testing::{noise, relative_error};
use crate::{Backend, Constraint, Error, LanguageModel, LocalModel, Prompt, Request};

const FAMILIES: [&str; 8] = ["llama", "mixtral", "yarn", "qwen2", "qwen3", "qwen3moe", "phi3", "gemma3"];
const WIDTH: usize = 64;
const HIDDEN: usize = 96;
const HEAD: usize = 32;
const EXPERTS: usize = 4;
const CONTEXT: usize = 128;
/// An end token, then one for each byte.
const VOCABULARY: usize = 257;

/// `benches/families.py` reads the same tokens, and writes the logits that follow the last.
fn tokens() -> Vec<u32> {
    (0..80).map(|index| index * 37 % 257).collect()
}

fn settings(family: &str, layers: usize) -> Vec<(String, Value)> {
    let architecture = if matches!(family, "mixtral" | "yarn") { "llama" } else { family };
    let mut sizes = vec![
        ("context_length", CONTEXT),
        ("embedding_length", WIDTH),
        ("block_count", layers),
        ("feed_forward_length", HIDDEN),
        ("attention.head_count", 2),
        ("attention.head_count_kv", 1),
        ("attention.key_length", HEAD),
        ("attention.value_length", HEAD),
    ];
    let mut floats = vec![("attention.layer_norm_rms_epsilon", 1e-5), ("rope.freq_base", 500.0)];
    match family {
        "mixtral" | "qwen3moe" => {
            sizes.extend([
                ("expert_count", EXPERTS),
                ("expert_used_count", 2),
                ("expert_feed_forward_length", HIDDEN),
            ]);
        }
        "phi3" => {
            sizes.extend([("rope.dimension_count", 24), ("rope.scaling.original_context_length", 32)]);
            floats.push(("rope.scaling.attn_factor", 1.2));
        }
        "yarn" => {
            sizes.push(("rope.scaling.original_context_length", 32));
            floats.push(("rope.scaling.factor", 4.0));
        }
        "gemma3" => {
            sizes.push(("attention.sliding_window", 9));
            floats.push(("rope.scaling.factor", 4.0));
        }
        _ => {}
    }
    let own = sizes.into_iter().map(|(key, size)| (key, Value::U32(size as u32)));
    let own = own.chain(floats.into_iter().map(|(key, value)| (key, Value::F32(value))));
    let own = own.chain((family == "yarn").then(|| ("rope.scaling.type", Value::String(family.to_owned()))));
    let names = std::iter::once("</s>".to_owned()).chain((0..256).map(|byte| format!("<0x{byte:02X}>")));
    let common = [
        ("general.architecture", Value::String(architecture.to_owned())),
        ("tokenizer.ggml.model", Value::String("llama".to_owned())),
        ("tokenizer.ggml.tokens", Value::Array(names.map(Value::String).collect())),
        ("tokenizer.ggml.scores", Value::Array(vec![Value::F32(0.0); VOCABULARY])),
        (
            "tokenizer.ggml.token_type",
            Value::Array((0..VOCABULARY).map(|id| Value::I32(if id == 0 { 3 } else { 6 })).collect()),
        ),
        ("tokenizer.ggml.eos_token_id", Value::U32(0)),
    ];
    let own = own.map(|(key, value)| (format!("{architecture}.{key}"), value));
    own.chain(common.map(|(key, value)| (key.to_owned(), value))).collect()
}

fn layer_shapes(family: &str) -> Vec<(&'static str, Vec<usize>)> {
    let vectors = |names: &[&'static str], size: usize| {
        names.iter().map(|&name| (name, vec![size])).collect::<Vec<_>>()
    };
    let mut shapes = vectors(&["attn_norm.weight", "ffn_norm.weight"], WIDTH);
    shapes.push(("attn_output.weight", vec![WIDTH, WIDTH]));
    shapes.extend(match family {
        "phi3" => vec![("attn_qkv.weight", vec![4 * HEAD, WIDTH])],
        _ => [("attn_q.weight", WIDTH), ("attn_k.weight", HEAD), ("attn_v.weight", HEAD)]
            .map(|(name, rows)| (name, vec![rows, WIDTH]))
            .to_vec(),
    });
    let (up, down) = (vec![HIDDEN, WIDTH], ("ffn_down.weight", vec![WIDTH, HIDDEN]));
    shapes.extend(match family {
        "phi3" => vec![("ffn_up.weight", vec![2 * HIDDEN, WIDTH]), down],
        "mixtral" | "qwen3moe" => vec![
            ("ffn_gate_inp.weight", vec![EXPERTS, WIDTH]),
            ("ffn_gate_exps.weight", vec![EXPERTS, HIDDEN, WIDTH]),
            ("ffn_up_exps.weight", vec![EXPERTS, HIDDEN, WIDTH]),
            ("ffn_down_exps.weight", vec![EXPERTS, WIDTH, HIDDEN]),
        ],
        _ => vec![("ffn_gate.weight", up.clone()), ("ffn_up.weight", up), down],
    });
    if family == "qwen2" {
        shapes.extend(
            [vectors(&["attn_q.bias"], WIDTH), vectors(&["attn_k.bias", "attn_v.bias"], HEAD)].concat(),
        );
    }
    if matches!(family, "qwen3" | "qwen3moe" | "gemma3") {
        shapes.extend(vectors(&["attn_q_norm.weight", "attn_k_norm.weight"], HEAD));
    }
    if family == "gemma3" {
        shapes.extend(vectors(&["post_attention_norm.weight", "post_ffw_norm.weight"], WIDTH));
    }
    shapes
}

type Settings = Vec<(String, Value)>;
type Shapes = Vec<(String, Vec<usize>)>;

fn write_model(family: &str, path: &Path) {
    write_changed(family, path, |_, _| {});
}

fn write_changed(family: &str, path: &Path, change: impl Fn(&mut Settings, &mut Shapes)) {
    // Gemma's sixth layer is its first without a window.
    let layers = if family == "gemma3" { 6 } else { 2 };
    let mut shapes = vec![
        ("token_embd.weight".to_owned(), vec![VOCABULARY, WIDTH]),
        ("output_norm.weight".to_owned(), vec![WIDTH]),
    ];
    let mut add = |name: &str, shape: Vec<usize>| shapes.push((name.to_owned(), shape));
    match family {
        "llama" => add("rope_freqs.weight", vec![HEAD / 2]),
        "phi3" => ["rope_factors_long.weight", "rope_factors_short.weight"]
            .into_iter()
            .for_each(|name| add(name, vec![12])),
        "gemma3" => {}
        _ => add("output.weight", vec![VOCABULARY, WIDTH]),
    }
    for layer in 0..layers {
        layer_shapes(family).into_iter().for_each(|(name, shape)| add(&format!("blk.{layer}.{name}"), shape));
    }
    let mut settings = settings(family, layers);
    change(&mut settings, &mut shapes);
    let tensor = |(seed, (name, shape)): (u64, &(String, Vec<usize>))| {
        let (scale, shift) = if shape.len() == 1 { (0.5, 1.0) } else { (0.25, 0.0) };
        let values =
            noise(seed, shape.iter().product()).into_iter().map(|value| value * scale + shift).collect();
        let dtype =
            if shape.len() == 1 || name.contains("gate_inp") { GgmlDType::F32 } else { GgmlDType::Q5_0 };
        QTensor::quantize(&Tensor::from_vec(values, shape.as_slice(), &Device::Cpu).unwrap(), dtype).unwrap()
    };
    let tensors: Vec<QTensor> = (0..).zip(&shapes).map(tensor).collect();
    let named: Vec<_> = shapes.iter().map(|(name, _)| name.as_str()).zip(&tensors).collect();
    let settings: Vec<_> = settings.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let mut file = std::io::Cursor::new(Vec::new());
    gguf_file::write(&mut file, &settings, &named).unwrap();
    std::fs::write(path, file.into_inner()).unwrap();
}

fn load(family: &str, backend: Backend) -> LocalModel {
    let folder = tempfile::tempdir().unwrap();
    let kept = std::env::var_os("CORDON_KEEP_TINY_MODELS");
    let path = kept.as_ref().map_or(folder.path(), Path::new).join(format!("{family}.gguf"));
    write_model(family, &path);
    LocalModel::load(&path, family.to_owned(), None, backend).unwrap()
}

#[test]
fn every_family_gives_the_logits_of_llama_cpp_on_every_back_end() {
    let recorded: serde_json::Value = serde_json::from_str(include_str!("llama_cpp_logits.json")).unwrap();
    let mut errors = Vec::new();
    for (family, backend) in
        FAMILIES.iter().flat_map(|family| Backend::every().into_iter().map(move |one| (family, one)))
    {
        let name = backend.name();
        let logits = load(family, backend).logits(&tokens()).unwrap().pop().unwrap();
        let wanted: Vec<f32> = serde_json::from_value(recorded[family].clone()).unwrap_or_default();
        errors.push((family, name, relative_error(&logits, &wanted)));
    }
    assert!(errors.iter().all(|(.., error)| *error < 0.05), "{errors:?}");
}

#[test]
fn a_sequence_may_be_read_in_pieces_beside_its_fork_and_on_any_thread() {
    let (folder, tokens) = (tempfile::tempdir().unwrap(), tokens());
    for family in FAMILIES {
        let path = folder.path().join(family);
        write_model(family, &path);
        let gguf = Gguf::open(&path).unwrap();
        for backend in Backend::every() {
            let decoder = Decoder::load(&gguf, Config::read(&gguf).unwrap(), backend).unwrap();
            let read = |steps: &mut [Step]| {
                std::thread::scope(|scope| scope.spawn(|| decoder.forward(steps).unwrap()).join().unwrap())
            };
            let whole =
                read(&mut [Step { sequence: &mut Sequence::default(), tokens: &tokens, outputs: 80 }]);
            let mut sequence = Sequence::default();
            read(&mut [Step { sequence: &mut sequence, tokens: &tokens[..60], outputs: 0 }]);
            let mut fork = sequence.clone();
            fork.cut_back(30);
            let mut pieces = read(&mut [
                Step { sequence: &mut sequence, tokens: &tokens[60..61], outputs: 1 },
                Step { sequence: &mut fork, tokens: &tokens[30..34], outputs: 2 },
            ]);
            pieces.extend(read(&mut [Step { sequence: &mut sequence, tokens: &tokens[61..62], outputs: 1 }]));
            let error = relative_error(&pieces.concat(), &[60, 32, 33, 61].map(|at| &whole[at][..]).concat());
            assert!(error < 0.05, "{family} on {}: {error}", decoder.backend.name());
        }
    }
}

fn request(text: &str, seed: u64) -> Request {
    let constraint = Some(Constraint::Regex("[abc]{30}".to_owned()));
    Request { temperature: 0.5, seed, constraint, ..Request::new(Prompt::Raw(text.to_owned()), 40) }
}

#[test]
fn batching_sharing_and_drafting_change_no_reply() {
    let requests = [request("abcabcabc", 1), request("abcabcabc", 2), request("abcabbb", 1), request("c", 1)];
    let together = load("qwen3", Backend::cpu()).generate(&requests, &()).unwrap();
    assert_ne!(together[0].text, together[1].text);
    for (request, reply) in requests.into_iter().zip(together) {
        assert!(reply.text.len() == 30 && reply.text.bytes().all(|byte| b"abc".contains(&byte)), "{reply:?}");
        for drafting in [false, true] {
            let mut model = load("qwen3", Backend::cpu());
            model.drafting = drafting;
            assert_eq!(
                model.generate(std::slice::from_ref(&request), &()).unwrap(),
                std::slice::from_ref(&reply)
            );
        }
    }
}

#[test]
fn a_prompt_that_does_not_fit_is_refused() {
    let refused = load("llama", Backend::cpu()).generate(&[request(&"a".repeat(100), 0)], &());
    assert!(matches!(refused, Err(Error::PromptTooLong { reply: 40, context: CONTEXT, .. })));
}

#[test]
fn a_file_that_would_give_wrong_answers_is_refused_by_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("other.gguf");
    let refusal =
        || LocalModel::load(&path, String::new(), None, Backend::cpu()).err().map(|cause| cause.to_string());
    let text = |text: &str| Some(Value::String(text.to_owned()));
    for (family, key, value, cause) in [
        ("qwen3", "qwen3.pooling_type", Some(Value::U32(3)), "an embedding or ranking model"),
        ("qwen3", "qwen3.attention.layer_norm_rms_epsilon", None, "epsilon` is missing"),
        ("gemma3", "gemma3.rope.freq_base", None, "Ollama's own form"),
        ("gemma3", "gemma3.attention.sliding_window_pattern", Some(Value::U32(4)), "another pattern"),
        ("llama", "general.type", text("adapter"), "LoRA"),
        ("llama", "tokenizer.ggml.model", text("gpt2"), "names no pre-tokenizer"),
        ("llama", "split.count", Some(Value::U16(2)), "several parts"),
    ] {
        write_changed(family, &path, |settings, _| {
            settings.retain(|(own, _)| own != key);
            settings.extend(value.clone().map(|value| (key.to_owned(), value)));
        });
        assert!(refusal().is_some_and(|said| said.contains(cause)), "{key}: {:?}", refusal());
    }
    for (tensor, is_refused) in [("blk.0.ffn_up_shexp.weight", true), ("v.blk.0.attn_q.weight", false)] {
        write_changed("mixtral", &path, |_, shapes| shapes.push((tensor.to_owned(), vec![WIDTH])));
        assert_eq!(refusal().map(|said| said.contains(tensor)), is_refused.then_some(true));
    }
    let sound = std::fs::read(&path).unwrap();
    // After a tensor's name come its number of dimensions, the two sizes, and its type.
    let kind = memchr::memmem::find(&sound, b"token_embd.weight").unwrap() + 17 + 4 + 16;
    for (at, bytes, cause) in [(kind, [23, 0, 0, 0], "IQ4_XS"), (4, [0, 0, 0, 3], "big-endian")] {
        std::fs::write(&path, [&sound[..at], &bytes, &sound[at + 4..]].concat()).unwrap();
        assert!(refusal().is_some_and(|said| said.contains(cause)), "{:?}", refusal());
    }
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_crash() {
    let folder = tempfile::tempdir().unwrap();
    let (sound, damaged) = (folder.path().join("sound.gguf"), folder.path().join("damaged.gguf"));
    write_model("qwen3moe", &sound);
    let bytes = std::fs::read(sound).unwrap();
    let open = |bytes: &[u8]| {
        std::fs::write(&damaged, bytes).unwrap();
        LocalModel::load(&damaged, String::new(), None, Backend::cpu())
            .and_then(|model| model.logits(&[1, 2]))
    };
    for length in [0, 3, 30, 700, bytes.len() / 2, bytes.len() - 40] {
        assert!(open(&bytes[..length]).unwrap_err().to_string().contains("damaged.gguf"), "{length}");
    }
    // The settings, and the first tensors' descriptions.
    let described = bytes.windows(10).position(|window| window == b"token_embd").unwrap();
    let refused = (0..620).chain(described..described + 300).filter(|&at| {
        let mut changed = bytes.clone();
        changed[at] ^= 0x41;
        open(&changed).is_err()
    });
    assert!(refused.count() > 500);
}
