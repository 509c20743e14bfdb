from natron import config
from natron.util.cache import Cache


def case_options():
    """Return the options that a case gave its minion, without those that tell where they were read."""
    options = config.read(["/etc/salt"], "minion", config.Options, Cache(None))
    left_out = ("conf_file", "config_dir", "__config_files__", "__configured__")
    return {key: value for key, value in options.items() if key not in left_out}
