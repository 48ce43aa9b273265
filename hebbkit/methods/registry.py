"""Every method, by name. The sweep, the tables, the classifier and saving all find it here."""

from dataclasses import replace

from hebbkit.methods.autoencoder import Autoencoder
from hebbkit.methods.backprop import Backprop
from hebbkit.methods.hebb_auto.method import DESIGN, ChoosingRidge, HebbAutoEncoder
from hebbkit.methods.hebb_plus.design import Design
from hebbkit.methods.hebb_plus.method import HebbPlusEncoder, HebbPlusRidge
from hebbkit.methods.hpca import Hebbian, Untrained
from hebbkit.methods.interfaces import Method
from hebbkit.methods.kernel_hpca import KernelHebbian, UntrainedKernel
from hebbkit.methods.pixels import Pixels
from hebbkit.methods.probe import FineTuning, Probe
from hebbkit.methods.ridge import Ridge
from hebbkit.methods.scaled_ridge import ScaledRidge
from hebbkit.methods.softhebb import SoftHebbEncoder
from hebbkit.methods.stdp import SpikeTiming
from hebbkit.methods.tuned import TunedBackprop
from hebbkit.nn.network import widths
from hebbkit.rules import AnyRule

METHODS: dict[str, Method] = {}


def register(method: Method) -> None:
    METHODS[method.name] = method


def _built_in(method: Method) -> None:
    """The tests in tests/gpu show that replaying its steps changes nothing."""
    register(replace(method, replayable=True))


# The paper's
_built_in(Method("bp", Backprop(), Probe(), tolerates_bfloat16=True))
_built_in(Method("vae", Autoencoder(), FineTuning(), tolerates_bfloat16=True))
_built_in(Method("hpca", Hebbian(), Probe(), control="random", tolerates_bfloat16=True))
_built_in(Method("hpca_ft", Hebbian(), FineTuning(), shares="hpca", tolerates_bfloat16=True))

# Our controls
_built_in(Method("random", Untrained(), Probe(), tolerates_bfloat16=True))
_built_in(Method("vae_balanced", Autoencoder(kl_weight=Autoencoder.kl_weight / widths()[0]), FineTuning()))
_built_in(Method("bp_tuned", TunedBackprop(), Probe()))
_built_in(Method("pixels", Pixels(), Probe()))

# Our pooling ablation: the four convolutions, under a read-out that tunes itself
_built_in(Method("bp_ridge", Backprop(depth=4), ScaledRidge(), tolerates_bfloat16=True))
_built_in(Method("hpca_ridge", Hebbian(depth=4), ScaledRidge(), tolerates_bfloat16=True))
_built_in(Method("random_ridge", Untrained(depth=4), ScaledRidge(), tolerates_bfloat16=True))

# Other networks
_built_in(Method("softhebb", SoftHebbEncoder(), Ridge(self_trains=False)))
_built_in(Method("hebb_plus", HebbPlusEncoder(), HebbPlusRidge(balanced=True), control="hebb_plus_untrained"))
_built_in(Method("hebb_plus_untrained", HebbPlusEncoder(Design(hebbian=False)), HebbPlusRidge(balanced=True)))
_built_in(Method("hebb_auto", HebbAutoEncoder(), ChoosingRidge(), control="hebb_auto_untrained"))
_built_in(Method("hebb_auto_untrained", HebbAutoEncoder(replace(DESIGN, hebbian=False)), ChoosingRidge()))

# The paper's open questions
_built_in(Method("kernel_hpca", KernelHebbian(), Probe(), control="kernel_untrained"))
_built_in(Method("kernel_untrained", UntrainedKernel(), Probe()))
_built_in(Method("stdp", SpikeTiming(), Ridge(self_trains=False), control="stdp_untrained"))
_built_in(Method("stdp_untrained", SpikeTiming(learns=False), Ridge(self_trains=False)))


def with_rule(name: str, rule: AnyRule) -> Method:
    """`hpca` with another rule: the same starting weights, batches and probes."""
    hpca = METHODS["hpca"]
    encoder = replace(hpca.encoder, rule=rule)  # type: ignore[call-arg]
    return Method(name, encoder, hpca.read_out, control=hpca.control, variant_of="hpca")
