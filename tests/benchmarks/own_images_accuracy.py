"""The classifier beside pre-trained networks, on fully labelled folders of which it gets a few labels.

A fifth of each folder is never seen in `fit`, and is scored. Figures are means over five draws of labels.
"""

import argparse
import warnings
from pathlib import Path
from time import process_time

import numpy as np
import pretrained
from joblib import Memory
from sklearn.metrics import roc_auc_score

from hebbkit import HebbianClassifier

DRAWS = 5
BINS = 10


class Problem:
    def __init__(self, folder):
        files = sorted(str(path) for path in Path(folder).glob("*/*"))
        self.files = np.random.RandomState(0).permutation(files)
        self.classes, self.truth = np.unique(
            [Path(file).parent.name for file in self.files], return_inverse=True
        )
        held = np.arange(len(files)) % 5 == 0
        self.train, self.test = np.flatnonzero(~held), np.flatnonzero(held)

    def drawn(self, each, draw):
        """Positions among the training images: `each` of every class, at random."""
        order = np.random.RandomState(draw).permutation(len(self.train))
        truth = self.truth[self.train][order]
        return np.concatenate([order[truth == label][:each] for label in range(len(self.classes))])

    def y(self, chosen):
        y = np.full(len(self.train), -1)
        y[chosen] = self.truth[self.train][chosen]
        return y


def rival(name, problem, each, features):
    test = features(name, list(problem.files[problem.test]))
    scores = []
    for draw in range(DRAWS):
        chosen = problem.train[problem.drawn(each, draw)]
        model = pretrained.read_out(features(name, list(problem.files[chosen])), problem.truth[chosen])
        scores.append(model.score(test, problem.truth[problem.test]))
    return 100 * np.mean(scores)


def calibration_error(probabilities, right):
    """The gap between confidence and accuracy, in points, averaged over ten bins of confidence."""
    confidence = probabilities.max(1)
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return 100 * np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def scored(model, problem, chosen):
    """Accuracy and calibration error with these labels."""
    probabilities = model.relabel(problem.y(chosen)).predict_proba(problem.files[problem.test])
    right = model.classes_[probabilities.argmax(1)] == problem.truth[problem.test]
    return 100 * right.mean(), calibration_error(probabilities, right)


def timed(function, *arguments):
    start = process_time()
    function(*arguments)
    return process_time() - start


def accuracy(problem, model, options):
    """At five labels a class, and at three a class on average that are suggested or picked at random."""
    seconds = timed(model.fit, problem.files[problem.train])
    count = 3 * len(problem.classes)
    suggested = scored(model, problem, model.suggest(count))[0]
    picks = [np.random.RandomState(n).permutation(len(problem.train))[:count] for n in range(DRAWS)]
    picked = np.mean([scored(model, problem, chosen)[0] for chosen in picks])
    ours, error = np.mean([scored(model, problem, problem.drawn(options.each, n)) for n in range(DRAWS)], 0)
    found = {"ours": ours, "calibration error": error, "suggested": suggested, "at random": picked}
    return found | {"fit, s": seconds}


def rivals(problem, model, options):
    features = Memory(options.cache, verbose=0).cache(pretrained.features)
    return {name: rival(name, problem, options.each, features) for name in pretrained.NAMES}


def unfamiliar(problem, model, options):
    """With the last two classes left out of `fit`, how well `score_samples` finds them."""
    is_known = problem.truth < len(problem.classes) - 2
    kept = is_known[problem.train]
    model.fit(problem.files[problem.train][kept], problem.y(problem.drawn(options.each, 0))[kept])
    scores, known = model.score_samples(problem.files[problem.test]), is_known[problem.test]
    return {
        "area under ROC": 100 * roc_auc_score(known, scores),
        "new ones marked": 100 * np.mean(scores[~known] < -1),
        "known ones marked": 100 * np.mean(scores[known] < -1),
    }


def speed(problem, model, options):
    """Processor time. A pass, or a prediction, is timed on the held-out images and scaled to the set."""
    test = list(problem.files[problem.test])
    scale = len(problem.files) / len(test)
    y = np.full(len(problem.files), -1)
    y[problem.train] = problem.y(problem.drawn(options.each, 0))
    found = {"fit, s": timed(model.fit, problem.files, y), "relabel, s": timed(model.relabel, y)}
    found |= {"suggest, s": timed(model.suggest, 30), "predict, s": scale * timed(model.predict, test)}
    for name in pretrained.NAMES:
        pretrained.features(name, test[:1])  # loads it
        found[f"{name}, s"] = scale * timed(pretrained.features, name, test)
    return found


SECTIONS = {section.__name__: section for section in (accuracy, rivals, unfamiliar, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=SECTIONS)
    parser.add_argument("folders", nargs="+", help="each has a sub-folder of images for each class")
    parser.add_argument("--each", default=5, type=int, help="labels a class")
    parser.add_argument("--method", default="hebb_auto")
    parser.add_argument("--cache", help="a folder in which to keep the rivals' features")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".* are unlike those")
    for folder in options.folders:
        model = HebbianClassifier(options.method, verbose=False)
        found = SECTIONS[options.section](Problem(folder), model, options)
        print(
            Path(folder).name,
            *(f"{name}: {value:.1f}" for name, value in found.items()),
            sep=" | ",
            flush=True,
        )
