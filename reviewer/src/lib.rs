//! Model-led work on findings. A model proposes; the rules decide.

mod change;
mod patch;
mod prompt;
mod verify;
mod window;

pub use change::{Change, ChangedFile, Commit, History};
pub use patch::{Patcher, Task};
