import pytest

from natron.diff.mentions import mentions


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("{{ pillar.a.b }} {{ pillar['c'].d }} {{ pillar.get('e', 1) }}", "a c e"),
        ("""{{ salt["pillar.get"]("a:b") }} {{ salt.config.get('c:' ~ d) }} {{ 'e' not in pillar }}""", "a c e"),
        ("- contents_pillar: a:b\n- dataset_pillar: 'c'\r\n# the pillar says\n__pillar__['d']", "a c d"),
        ("{{ grains.id }}", ""),
        *(
            (text, None)
            for text in (
                "{{ pillar[name] }}",
                "{{ pillar.get('a' ~ b) }}",
                "{{ pillar.items() }}",
                "{{ pillar | yaml }}",
                "{{ salt.pillar.filter_by(a, 'b') }}",
                "{{ salt['pillar.fetch']('a') }}",
                "{{ salt['config.get'](key) }}",
                "{{ salt['match.compound']('I@a:b') }}",
                "- contents_pillar: a{{ b }}",
                "# {{ pillar }}",
                "#!py\n",
                "- template: mako",
            )
        ),
    ],
)
def test_keys_of_the_pillar(text, keys):
    assert mentions("a/b.sls", text).keys == (None if keys is None else set(keys.split()))


@pytest.mark.parametrize(
    ("text", "prefixes", "includes"),
    [
        ("source: salt://x/y.conf?saltenv=b\n[salt://z/{{ q }}, 'salt://%s' % r]", ["x/y.conf", "z/", ""], []),
        ("{% from './map.jinja' import m %}{%- import_yaml '../d.yaml' as d %}", ["a/b/map.jinja", "a/d.yaml"], []),
        ("{% from tplroot ~ '/map.jinja' import m %}", [""], []),
        ("{{ salt['cp.get_file_str'](url) }}", [""], []),
        ("include: [x, .y, ..z]\nother: test.nop", [], ["x", "a.b.y", "a.z"]),
        ("include:\r\n{% if q %}\r\n- x.y\r\n{% endif %}\r\n\r\n  - v.{{ w }}\r\nid: a", ["v/"], ["x.y"]),
        ("include: [., ./x, .d/y]", [], ["a.b", "a.b.x", "a.b.d.y"]),
        ("include:\n  - {{ name }}.more\n  - u.*", ["", "u/"], []),
    ],
)
def test_files(text, prefixes, includes):
    assert mentions("a/b/c.sls", text)[:2] == (set(prefixes), set(includes))
