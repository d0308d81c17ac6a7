"""Define the backbone's losses: one on the known labels, and one for distillation from its teachers."""

import torch
from torch import Tensor
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cosine_similarity,
    cross_entropy,
    kl_div,
    smooth_l1_loss,
)

FINDING_WEIGHTS = (0.6, 0.4, 0.3, 0.25, 0.25, 0.1, 0.15, 0.2)
TEMPERATURE = 2

Outputs = tuple[Tensor, Tensor, Tensor]


def label_loss(outputs: Outputs, labels: Tensor) -> Tensor:
    """`labels` holds the grade and then the findings, with NaN where one is unknown."""
    (grades, findings, _), known, labels = outputs, ~labels.isnan(), labels.nan_to_num()
    expected = grades.softmax(1) @ torch.arange(grades.shape[1], device=grades.device).float()
    of_grade = cross_entropy(grades, labels[:, 0].long(), reduction="none", label_smoothing=0.02)
    of_grade = of_grade + 0.5 * smooth_l1_loss(expected, labels[:, 0], reduction="none")
    each = torch.cat(
        [of_grade[:, None], binary_cross_entropy_with_logits(findings, labels[:, 1:], reduction="none")], 1
    )
    return (each * known).sum(0) / known.sum(0).clamp(min=1) @ each.new_tensor([1, *FINDING_WEIGHTS])


def distillation_loss(outputs: Outputs, teachers: list[Outputs], projected: Tensor) -> Tensor:
    """Return the distillation loss. `projected` is the student's prediction of its teachers' features."""
    grades, findings = (
        torch.stack([teacher[part] for teacher in teachers]).mean(0) / TEMPERATURE for part in (0, 1)
    )
    soft = kl_div((outputs[0] / TEMPERATURE).log_softmax(1), grades.softmax(1), reduction="batchmean")
    each = binary_cross_entropy_with_logits(outputs[1] / TEMPERATURE, findings.sigmoid(), reduction="none")
    soft = soft + each.mean(0) @ each.new_tensor(FINDING_WEIGHTS)
    guesses = projected.split([teacher[2].shape[1] for teacher in teachers], 1)
    cosine_distance = sum(
        1 - cosine_similarity(guess, teacher[2]).mean()
        for guess, teacher in zip(guesses, teachers, strict=True)
    )
    return TEMPERATURE**2 * soft + cosine_distance
