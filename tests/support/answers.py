"""Answers that students might give, beside the mistakes that a lesson lists, and part of each verdict."""

RIGHT, WRONG = "Correct.", "Not yet"
WINNERS = "torch.nn.functional.one_hot(y.argmax(1), len(w))"
RULE = "lambda x, y, w: (s := {}).T @ x - s.sum(0)[:, None] * w"

BY_EXERCISE = {
    "decay_step": {
        "lambda w, x, lr: w.add_(lr * torch.dot(w, x) * (x - w))": RIGHT,
        "lambda w, x, lr: w + lr * (w @ x) * x - w": WRONG,
        "lambda w, x, lr: None": "`return` missing",
    },
    "normalised_step": {
        "lambda w, x, lr: (v := w + lr * x * (w * x).sum()) / (v @ v).sqrt()": RIGHT,
        "lambda w, x, lr: (v := w + lr * x * (w @ x)) / v.abs().sum()": WRONG,
    },
    "soft_shares": {
        "lambda x, w, t: (e := (-torch.cdist(x, w) ** 2 / t).exp()) / e.sum(1, keepdim=True)": RIGHT,
        "lambda x, w, t: (x @ w.T / t).softmax(1)": WRONG,
    },
    "count_dead": {
        "lambda x, w: (torch.cdist(x, w).argmin(1).bincount(minlength=len(w)) == 0).sum()": RIGHT,
        "lambda x, w: len(w) - len(torch.cdist(x, w).argmax(1).unique())": "farthest",
        "lambda x, w: (torch.cdist(x, w).argmin(1).bincount() == 0).sum()": WRONG,
    },
    "residual_after": {
        "lambda x, W, i: x - sum(max(w @ x, 0) * w for w in W[:i])": RIGHT,
        "lambda x, W, i: [x := x - (w @ x).relu() * w for w in W[:i]][-1]": "comes from x itself",
        "lambda x, W, i: x - (W[i - 1] @ x).relu() * W[i - 1]": WRONG,
    },
    "without_queue": {
        "lambda X, W: sum(torch.outer(y := (W @ x).relu(), x - y @ W) for x in X)": RIGHT,
        "lambda X, W: (Y := (X @ W).relu()).T @ (X - Y @ W)": "`X @ W.T`",
        "lambda X, W: (Y := (X @ W.T).relu()).T @ (X - Y @ W) / len(X)": WRONG,
    },
    "rows_in_a_step": {
        "lambda n, side, kernel: F.unfold(torch.zeros(n, 1, side, side), kernel)[:, 0].numel()": RIGHT,
        "lambda n, side, kernel: n * (side - 2) ** 2": WRONG,
    },
    "most_opposite": {
        "lambda W: [min(F.cosine_similarity(a, b, 0) for b in W) for a in W]": RIGHT,
        "lambda W: (F.normalize(W, dim=0) @ F.normalize(W, dim=0).T).amin(1)": WRONG,
    },
    "modified_bn": {
        "lambda x: (x - x.mean(0)) / x.std(0) * (x.var(0) / x.var(0).mean()).sqrt()": RIGHT,
        "lambda x: (x - x.mean()) / x.std()": WRONG,
    },
    "effective_channels": {
        "lambda v: float(sum(v) ** 2 / (v @ v))": RIGHT,
        "lambda v: v.sum() / v.max()": WRONG,
    },
    "kl_term": {
        "lambda m, v: -0.5 * torch.sum(1 + v - m**2 - v.exp())": RIGHT,
        "lambda m, v: 0.5 * torch.sum(m**2 + v.exp() - 1)": "is missing",
        "lambda m, v: 0.5 * torch.sum(m**2 + v.exp() - 1 + v)": "subtracted",
    },
    "honest_score": {
        "lambda validation, test: test[validation == validation.max()]": RIGHT,
        "lambda validation, test: test.median()": WRONG,
        "lambda validation, test: test[validation.argmin()]": WRONG,
    },
    "paired_half_width": {
        "lambda a, b: 4.303 * torch.sqrt(torch.var(b - a) / 3)": RIGHT,
        "lambda a, b: 4.303 * (a.std() - b.std()) / 3**0.5": "within each seed",
        "lambda a, b: 4.303 * (a.std() - b.std()).abs() / 3**0.5": WRONG,
    },
    "loudest_wins": {
        RULE.format("torch.eye(len(w))[y.argmax(1)]"): RIGHT,
        RULE.format(f"{WINNERS}.float()"): "in place of `.float()`",
        RULE.format("torch.eye(len(w))[torch.cdist(x, w).argmin(1)]"): "not the nearest",
        RULE.format("torch.eye(len(w))[x.argmax(1)]"): "not in x",
    },
    "inhibited": {
        "lambda u, s: (u - s * u.norm(dim=1)[:, None] / u.shape[1] ** 0.5).clamp(min=0)": RIGHT,
        "lambda u, s: (u - s * u.std(1, keepdim=True)).relu()": WRONG,
    },
    "slowness": {
        "lambda w, a, b: (a @ w).var() / ((a @ w - b @ w) ** 2).mean()": RIGHT,
        "lambda w, a, b: (b @ w).var() / ((a @ w - b @ w) ** 2).mean()": WRONG,
    },
    "gaussian_kernel": {
        "lambda a, b, w: (-((a[:, None] - b) ** 2).sum(2) / w**2 / 2).exp()": RIGHT,
        "lambda a, b, w: (-((a[:, None] - b) ** 2).mean(2) / w**2 / 2).exp()": WRONG,
    },
    "centred_kernel": {
        "lambda K: (H := torch.eye(len(K)) - 1 / len(K)) @ K @ H": RIGHT,
        "lambda K: K - K.mean(0) - K.mean(1) + K.mean()": WRONG,
    },
    "firing_time": {
        "lambda t, w, threshold: min(s for s in t if w[t <= s].sum() >= threshold)": RIGHT,
        "lambda t, w, threshold: t.median()": WRONG,
    },
    "stdp_step": {
        "lambda t, fired, w: w + (0.007 * (t <= fired) - 0.003) * (w - w**2)": RIGHT,
        "lambda t, fired, w: w + 0.004 * (t <= fired) * w * (1 - w)": WRONG,
    },
    "smallest_size": {
        "lambda w, x: abs(torch.dot(x, w) / torch.dot(w, w.sign()))": RIGHT,
        "lambda w, x: (w @ x).abs() / w.abs().max()": WRONG,
    },
    "robust_accuracy": {
        "lambda right: sum(all(image) for image in right.T) / right.shape[1]": RIGHT,
        "lambda right: right.float().mean()": WRONG,
        "lambda right: right.float().mean(1).prod()": WRONG,
    },
}
