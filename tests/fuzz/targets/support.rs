use std::sync::LazyLock;

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static TOKIO: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .unwrap()
    });
    TOKIO.block_on(work)
}
