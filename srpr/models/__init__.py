"""Plain Equinox modules. Each handles one example: use `jax.vmap` for a batch. docs/models.md has their shapes."""

from srpr.models.attention import Training, gumbel, sparsemax
from srpr.models.batching import in_batches
from srpr.models.encoders import CNNEncoder, GroundTruthEncoder
from srpr.models.extensions.better_slots import BestOfDraws, SeededSlots
from srpr.models.extensions.bypass import BypassEncoder
from srpr.models.extensions.null_slot import WithNullSlot
from srpr.models.extensions.relation_mask import RelationMask
from srpr.models.extensions.truth_values import TruthValues
from srpr.models.extensions.views import each_line, each_turn, views
from srpr.models.extensions.weak_supervision import LABELLED_SHARE, Guide
from srpr.models.local.components import Components
from srpr.models.local.local_slots import LocalSlots
from srpr.models.network import EachPanel, Network, TaskMLP
from srpr.models.penalties import entropy, l1
from srpr.models.reasoners.abstractor import Abstractor
from srpr.models.reasoners.corelnet import CoRelNet
from srpr.models.reasoners.mha import SelfAttentionMLP
from srpr.models.reasoners.pair_attention import PairAttention
from srpr.models.reasoners.pair_net import PairNet
from srpr.models.reasoners.predinet import PrediNet, SceneScores, SlotScores
from srpr.models.reasoners.relation_net import RelationNet
from srpr.models.slots.decoders import SpriteDecoder
from srpr.models.slots.feature_slots import FeatureAutoencoder, FeatureSlots
from srpr.models.slots.slot_attention import FeatureMap, SlotAttention

__all__ = [
    "Abstractor",
    "BestOfDraws",
    "BypassEncoder",
    "CNNEncoder",
    "CoRelNet",
    "Components",
    "EachPanel",
    "FeatureAutoencoder",
    "FeatureMap",
    "FeatureSlots",
    "GroundTruthEncoder",
    "Guide",
    "LABELLED_SHARE",
    "LocalSlots",
    "Network",
    "PairAttention",
    "PairNet",
    "PrediNet",
    "RelationMask",
    "RelationNet",
    "SceneScores",
    "SeededSlots",
    "SelfAttentionMLP",
    "SlotAttention",
    "SlotScores",
    "SpriteDecoder",
    "TaskMLP",
    "Training",
    "TruthValues",
    "WithNullSlot",
    "each_line",
    "each_turn",
    "entropy",
    "gumbel",
    "in_batches",
    "l1",
    "sparsemax",
    "views",
]
