"""The main path: harvest, mining or distill, lessons, mature, propose, review, audit; and the tree."""
