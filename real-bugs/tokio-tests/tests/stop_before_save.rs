//! Ractor's `stop_and_wait` returns before the actor's `post_stop` has run.

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::mpsc;

struct Diary(mpsc::Sender<&'static str>);

type Outcome = Result<(), ActorProcessingErr>;

#[ractor::async_trait]
impl Actor for Diary {
    type Msg = ();
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<()>, (): ()) -> Outcome {
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<()>, (): &mut ()) -> Outcome {
        Ok(self.0.send("goodbye").await?)
    }
}

async fn has_saved_once_it_has_stopped() {
    let (sender, mut entries) = mpsc::channel(1);
    let (diary, _task) = Actor::spawn(None, Diary(sender), ()).await.unwrap();
    let stopped = diary.stop_and_wait(None, Some(tokio_tests::PATIENCE)).await;
    // That the wait itself can miss the stop is another bug.
    assert!(stopped.is_err() || entries.try_recv() == Ok("goodbye"), "nothing is saved yet");
}

tokio_tests::tests_of!(has_saved_once_it_has_stopped);
