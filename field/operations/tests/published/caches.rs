use interleavings::Operations;
use tokio::task::yield_now;

pub const KEYS: [u8; 2] = [0, 1];
pub const PAIRS: [(u8, u8); 3] = [(0, 1), (0, 2), (1, 3)];

pub async fn slowly<T>(value: T) -> T {
    yield_now().await;
    value
}

#[tokio::test]
async fn moka_sync() {
    Operations::new(async || moka::sync::Cache::<u8, u8>::new(100))
        .op("insert", PAIRS, async |cache, (k, v)| cache.insert(k, v))
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("remove", KEYS, async |cache, k| cache.remove(&k))
        .op("run_pending_tasks", [()], async |cache, ()| cache.run_pending_tasks())
        .check()
        .await;
}

#[tokio::test]
async fn moka_sync_get_with() {
    Operations::new(async || moka::sync::Cache::<u8, u8>::new(100))
        .op("get_with", PAIRS, async |cache, (k, v)| cache.get_with(k, || v))
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("invalidate", KEYS, async |cache, k| cache.invalidate(&k))
        .check()
        .await;
}

#[tokio::test]
async fn moka_sync_upsert() {
    Operations::new(async || moka::sync::Cache::<u8, u8>::new(100))
        .op("and_upsert_with", KEYS, async |cache, k| {
            cache.entry(k).and_upsert_with(|old| old.map_or(1, |old| old.value() + 1)).into_value()
        })
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("run_pending_tasks", [()], async |cache, ()| cache.run_pending_tasks())
        .check()
        .await;
}

#[tokio::test]
async fn moka_future() {
    Operations::new(async || moka::future::Cache::<u8, u8>::new(100))
        .op("insert", PAIRS, async |cache, (k, v)| cache.insert(k, v).await)
        .cancellable()
        .op("get", KEYS, async |cache, k| cache.get(&k).await)
        .cancel_safe()
        .op("remove", KEYS, async |cache, k| cache.remove(&k).await)
        .cancellable()
        .op("run_pending_tasks", [()], async |cache, ()| cache.run_pending_tasks().await)
        .check()
        .await;
}

#[tokio::test]
async fn moka_future_get_with() {
    Operations::new(async || moka::future::Cache::<u8, u8>::new(100))
        .op("get_with", PAIRS, async |cache, (k, v)| cache.get_with(k, slowly(v)).await)
        .cancellable()
        .op("get", KEYS, async |cache, k| cache.get(&k).await)
        .op("invalidate", KEYS, async |cache, k| cache.invalidate(&k).await)
        .check()
        .await;
}

#[tokio::test]
async fn mini_moka() {
    Operations::new(async || mini_moka::sync::Cache::<u8, u8>::new(100))
        .op("insert", PAIRS, async |cache, (k, v)| cache.insert(k, v))
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("invalidate", KEYS, async |cache, k| cache.invalidate(&k))
        .op("sync", [()], async |cache, ()| mini_moka::sync::ConcurrentCacheExt::sync(cache))
        .check()
        .await;
}

#[tokio::test]
async fn quick_cache() {
    Operations::new(async || quick_cache::sync::Cache::<u8, u8>::new(100))
        .op("insert", PAIRS, async |cache, (k, v)| cache.insert(k, v))
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("remove", KEYS, async |cache, k| cache.remove(&k))
        .op("replace", PAIRS, async |cache, (k, v)| cache.replace(k, v, false))
        .check()
        .await;
}

#[tokio::test]
async fn quick_cache_get_or_insert() {
    Operations::new(async || quick_cache::sync::Cache::<u8, u8>::new(100))
        .op("get_or_insert_async", PAIRS, async |cache, (k, v)| {
            cache.get_or_insert_async(&k, slowly(Ok::<_, ()>(v))).await
        })
        .cancel_safe()
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("insert", PAIRS, async |cache, (k, v)| cache.insert(k, v))
        .check()
        .await;
}

#[tokio::test]
async fn scc_hash_cache() {
    Operations::new(async || scc::HashCache::<u8, u8>::new())
        .op("put_async", PAIRS, async |cache, (k, v)| cache.put_async(k, v).await)
        .cancel_safe()
        .op("read_sync", KEYS, async |cache, k| cache.read_sync(&k, |_, v| *v))
        .op("get_async", KEYS, async |cache, k| cache.get_async(&k).await.map(|entry| *entry))
        .cancel_safe()
        .op("remove_async", KEYS, async |cache, k| cache.remove_async(&k).await)
        .cancellable()
        .check()
        .await;
}

#[tokio::test]
async fn papaya() {
    Operations::new(async || papaya::HashMap::<u8, u8>::new())
        .op("insert", PAIRS, async |map, (k, v)| map.pin().insert(k, v).copied())
        .op("get", KEYS, async |map, k| map.pin().get(&k).copied())
        .op("remove", KEYS, async |map, k| map.pin().remove(&k).copied())
        .op("update_or_insert", KEYS, async |map, k| *map.pin().update_or_insert(k, |v| v + 1, 0))
        .op("reserve", [64], async |map, more| map.pin().reserve(more))
        .check()
        .await;
}

#[tokio::test]
async fn flurry() {
    Operations::new(async || flurry::HashMap::<u8, u8>::with_capacity(1))
        .op("insert", PAIRS, async |map, (k, v)| map.pin().insert(k, v).copied())
        .op("get", KEYS, async |map, k| map.pin().get(&k).copied())
        .op("remove", KEYS, async |map, k| map.pin().remove(&k).copied())
        .op("compute_if_present", KEYS, async |map, k| {
            map.pin().compute_if_present(&k, |_, v| Some(v + 1)).copied()
        })
        .check()
        .await;
}

#[tokio::test]
async fn cached() {
    Operations::new(async || cached::ShardedLruCache::<u8, u8>::new(100))
        .op("set", PAIRS, async |cache, (k, v)| cache.set(k, v))
        .op("get", KEYS, async |cache, k| cache.get(&k))
        .op("remove", KEYS, async |cache, k| cache.remove(&k))
        .check()
        .await;
}
