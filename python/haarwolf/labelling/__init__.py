"""The local web page on which users label photos and review covers. It needs the extra ``label``."""
