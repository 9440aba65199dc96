//! Model-led work on findings. A model proposes; the rules decide.

mod patch;
mod prompt;
mod verify;
mod window;

pub use patch::{Patcher, Task};
