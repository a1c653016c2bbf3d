"""The Gradio interface: one module or package per tab, and the components that they share."""
