"""Having a model write a workflow. The model reads language, and code checks what it writes."""
