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


# The paper's
register(Method("bp", Backprop(), Probe(), tolerates_bfloat16=True))
register(Method("vae", Autoencoder(), FineTuning(), tolerates_bfloat16=True))
register(Method("hpca", Hebbian(), Probe(), control="random", tolerates_bfloat16=True))
register(Method("hpca_ft", Hebbian(), FineTuning(), shares="hpca", tolerates_bfloat16=True))

# Our controls
register(Method("random", Untrained(), Probe(), tolerates_bfloat16=True))
register(Method("vae_balanced", Autoencoder(kl_weight=Autoencoder.kl_weight / widths()[0]), FineTuning()))
register(Method("bp_tuned", TunedBackprop(), Probe()))
register(Method("pixels", Pixels(), Probe()))

# Our pooling ablation: the four convolutions, under a read-out that tunes itself
register(Method("bp_ridge", Backprop(depth=4), ScaledRidge(), tolerates_bfloat16=True))
register(Method("hpca_ridge", Hebbian(depth=4), ScaledRidge(), tolerates_bfloat16=True))
register(Method("random_ridge", Untrained(depth=4), ScaledRidge(), tolerates_bfloat16=True))

# Other networks
register(Method("softhebb", SoftHebbEncoder(), Ridge(self_trains=False)))
register(Method("hebb_plus", HebbPlusEncoder(), HebbPlusRidge(balanced=True), control="hebb_plus_untrained"))
register(Method("hebb_plus_untrained", HebbPlusEncoder(Design(hebbian=False)), HebbPlusRidge(balanced=True)))
register(Method("hebb_auto", HebbAutoEncoder(), ChoosingRidge(), control="hebb_auto_untrained"))
register(Method("hebb_auto_untrained", HebbAutoEncoder(replace(DESIGN, hebbian=False)), ChoosingRidge()))

# The paper's open questions
register(Method("kernel_hpca", KernelHebbian(), Probe(), control="kernel_untrained"))
register(Method("kernel_untrained", UntrainedKernel(), Probe()))
register(Method("stdp", SpikeTiming(), Ridge(self_trains=False), control="stdp_untrained"))
register(Method("stdp_untrained", SpikeTiming(learns=False), Ridge(self_trains=False)))


def with_rule(name: str, rule: AnyRule) -> Method:
    """`hpca` with another rule: the same starting weights, batches and probes."""
    hpca = METHODS["hpca"]
    encoder = replace(hpca.encoder, rule=rule)  # type: ignore[call-arg]
    return replace(hpca, name=name, encoder=encoder, variant_of="hpca", tolerates_bfloat16=False)
