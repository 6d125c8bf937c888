"""Plain Equinox modules. Each handles one example: use `jax.vmap` for a batch. docs/models.md has their shapes."""

from srpr.beyond.extensions.better_slots import BestOfDraws, SeededSlots
from srpr.beyond.extensions.bypass import BypassEncoder
from srpr.beyond.extensions.null_slot import WithNullSlot
from srpr.beyond.extensions.relation_mask import RelationMask
from srpr.beyond.extensions.truth_values import TruthValues
from srpr.beyond.extensions.views import each_line, each_turn, views
from srpr.beyond.extensions.weak_supervision import LABELLED_SHARE, Guide
from srpr.beyond.feature_slots import FeatureAutoencoder, FeatureSlots
from srpr.beyond.local.components import Components
from srpr.beyond.local.local_slots import LocalSlots
from srpr.beyond.reasoners.abstractor import Abstractor
from srpr.beyond.reasoners.corelnet import CoRelNet
from srpr.beyond.reasoners.pair_attention import PairAttention
from srpr.beyond.reasoners.pair_net import PairNet
from srpr.beyond.sprite_decoder import SpriteDecoder
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.batching import in_batches
from srpr.core.decoders import BroadcastDecoder
from srpr.core.encoders import CNNEncoder, GroundTruthEncoder
from srpr.core.mha import SelfAttentionMLP
from srpr.core.network import EachPanel, Network, TaskMLP
from srpr.core.predinet import PrediNet, SceneScores, SlotScores
from srpr.core.priors import Training, entropy, gumbel, l1, sparsemax
from srpr.core.relation_net import RelationNet
from srpr.core.slot_attention import FeatureMap, SlotAttention

__all__ = [name for name in dir() if not name.startswith("_")]  # pyright: ignore[reportUnsupportedDunderAll]
