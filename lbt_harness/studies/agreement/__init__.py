"""A study without ground truth: each setting is measured against the densest run."""

from lbt_harness.studies.agreement.densest import add_densest_run, lacks_truth
from lbt_harness.studies.agreement.measuring import measure_agreement

__all__ = ["add_densest_run", "lacks_truth", "measure_agreement"]
