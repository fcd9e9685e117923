//! Confirming, shrinking and explaining a failure; schedules and report files.
