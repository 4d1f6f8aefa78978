"""Instincts: lessons with a trigger, domain, confidence and scope, and how they travel between projects."""
