"""The jobs of the console's demo: waves of tasks, so that demand rises and falls.

    python train.py EPOCHS [fail]
"""

import random
import sys
import time

import ray  # type: ignore[import-not-found]


def fit(epoch: int, shard: int, fail: bool) -> float:
    """Stands for training on one shard."""
    print(f"epoch {epoch}: fitting shard {shard}")
    time.sleep(4)
    if fail:
        raise ValueError(f"shard {shard} has no column 'label'")
    return 2 / (epoch + 1) + random.random() / 20


def main() -> None:
    ray.init(log_to_driver=False)
    task = ray.remote(max_retries=0)(fit)
    for epoch in range(1, int(sys.argv[1]) + 1):
        shards = [1, 2, 6, 9, 4, 1][(epoch - 1) % 6]
        losses = ray.get([task.remote(epoch, shard, "fail" in sys.argv) for shard in range(shards)])
        print(f"epoch {epoch}: loss {sum(losses) / shards:.4f} over {shards} shards", flush=True)


if __name__ == "__main__":
    main()
