//! Watches what each process tree asks of the kernel, through seccomp user notification.
//!
//! Every child of the guest is started from one thread, `launcher`, which has a filter that all
//! its descendants inherit. The filter holds each of the `calls` until another thread, `watcher`,
//! has noted it in the `ledger` of the caller's tree and let it go on unchanged. PID 1's own thread
//! takes the finished rows through [`Observer`], so the journal keeps its one writer.
//!
//! A notification comes before its call, and has no result. So what will come of a call is worked
//! out from the files and sockets as they are at that moment. This is a witness for honest
//! programs: one that means to hide can.

mod caller;
mod calls;
mod file_list;
mod filter;
mod handle;
mod hindrance;
mod interest;
mod launcher;
mod ledger;
mod limits;
mod listener;
mod network;
mod obstacle;
mod paths;
mod processes;
mod runaway;
mod starts;
mod tree_call;
mod trees;
mod watcher;

pub use handle::Observer;
pub use processes::is_asleep;
