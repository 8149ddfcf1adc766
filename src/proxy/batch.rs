//! Keeps a busy thread's connections in step.

use std::task::Poll;

/// Goes to the back of this thread's queue, so that under load connections take each step together:
/// all the reads, all the decisions, all the writes. That keeps each step's code in cache, and wakes
/// the reader of the writes once and not for each. With nothing else queued it returns at once.
pub async fn let_others_catch_up() {
    let mut has_yielded = false;
    std::future::poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
