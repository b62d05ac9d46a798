"""The built-in likelihoods, to give other priors or to subclass. See `mentalese.Likelihood`."""

from mentalese.model.likelihoods.clicks import NextPoint
from mentalese.model.likelihoods.concepts import ConditionalConcepts, JointConcepts
from mentalese.model.likelihoods.episodes import LearningCurves
from mentalese.model.likelihoods.judgements import YesNo
from mentalese.model.likelihoods.recall import Recall
from mentalese.model.likelihoods.sequences import Conditional, Joint
from mentalese.model.likelihoods.slips import Slips
from mentalese.model.likelihoods.strings import ParsedStrings

__all__ = [
    "Conditional",
    "ConditionalConcepts",
    "Joint",
    "JointConcepts",
    "LearningCurves",
    "NextPoint",
    "ParsedStrings",
    "Recall",
    "Slips",
    "YesNo",
]
