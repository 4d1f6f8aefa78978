"""Instincts: lessons with a trigger, domain, confidence and scope, with export, import and promotion."""
