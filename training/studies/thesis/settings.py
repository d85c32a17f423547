"""How a classifier is built and trained. The defaults are those of the thesis's section 4.3.2."""

from dataclasses import dataclass

from predictor.tokens import SEQUENCE_LENGTH

FOLDS = 10
AUGMENTED_CLASS = 5000


@dataclass(frozen=True)
class Settings:
    architecture: str = "cnn-bilstm-attention"
    epochs: int = 50
    learning_rate: float = 1e-3
    batch: int = 64
    dropout: float = 0.0
    augmented_class: int = 0
    """Synthetic kernels fill each class of the training side up to this size."""
    tokens: int = SEQUENCE_LENGTH
    """The rest of a kernel is cut off."""
    bfloat16: bool = False
    shares_encoder: bool = False
    """One encoder serves all GPUs, each with dense layers of its own. The thesis trains a whole network for each."""

    def cuts(self, full: "Settings | None" = None) -> list[str]:
        """Where it saves time against the thesis's `full` settings."""
        full = full or Settings()
        found = {
            f"{self.epochs} epochs, not {full.epochs}": self.epochs < full.epochs,
            f"the first {self.tokens:,} tokens, not {full.tokens:,}": self.tokens < full.tokens,
            "one encoder for all GPUs": self.shares_encoder,
            "the encoder computes in bfloat16": self.bfloat16,
        }
        return [cut for cut, applies in found.items() if applies]
