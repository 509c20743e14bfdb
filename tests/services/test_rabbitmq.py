"""RabbitMQ's states and functions, recorded on Debian's rabbitmq-server with a second node to join."""

SETUP = """
    rabbitmq-server -detached
    RABBITMQ_NODENAME=hare RABBITMQ_NODE_PORT=5673 RABBITMQ_ENABLED_PLUGINS_FILE=/tmp/none rabbitmq-server -detached
    for node in rabbit hare; do
        for attempt in $(seq 100); do rabbitmqctl -q -n $node await_startup 2>/dev/null && break; sleep 1; done
    done
"""


def test_rabbitmq_users(recorded):
    shop = "rabbitmq_user.present name=shop"
    recorded.check(f"""
        state {shop} perms='[v: [a, b, c]]' => {{result: false, changes: {{}}, comment: ~ virtual host v, ...}}
        converges rabbitmq_vhost.present name=v => {{old: '', new: v}}
        converges {shop} password=-tulip tags=monitoring perms='[v: [.*, .*, ""]]' => ~ "new": "shop"
        converges {shop} password=orchid => {{password: {{old: '', new: Set password.}}}}
        converges {shop} tags=[] perms='[v: [a, b, c]]'
        history.undo confirm=True
        rabbitmq.list_users => {{shop: [monitoring], guest: [administrator]}}
        rabbitmq.list_user_permissions shop => {{v: {{configure: .*, write: .*, read: ''}}}}
        state {shop} password='orchid ' => {{result: false, comment: ~ a space, ...}}
        converges rabbitmq_user.absent name=shop => {{name: {{old: shop, new: ''}}}}
        converges rabbitmq_vhost.absent name=v => {{old: v, new: ''}}
    """)
    assert not [command for command in recorded.commands if "tulip" in command or "orchid" in command]


def test_rabbitmq_policies_and_upstreams(recorded):
    recorded.check("""
        converges rabbitmq_policy.present name=p pattern=.* definition='{"max-length": 5}' => {old: {}, new: p}
        converges rabbitmq_policy.present name=p pattern=.* definition='{max-length: 6}' priority=-1 apply_to=queues
        history.undo confirm=True
        rabbitmq.list_policies => {/: {p: {pattern: .*, apply_to: all, definition: '{"max-length":5}', priority: '0'}}}
        state rabbitmq_policy.present name=p pattern=.* definition='{nonsense: 1}' => {result: false, ...}
        converges rabbitmq_policy.absent name=p => {old: p, new: ''}
        state rabbitmq_upstream.present name=up uri=amqp://localhost => {result: false, ...}
        converges rabbitmq_plugin.enabled name=rabbitmq_federation => {old: '', new: rabbitmq_federation}
        converges rabbitmq_upstream.present name=up uri=amqp://a:tulip@localhost max_hops=1 => ~ a:<hidden>@localhost
        converges rabbitmq_upstream.absent name=up => {old: up, new: null}
        converges rabbitmq_plugin.disabled name=rabbitmq_federation
    """)
    assert not [command for command in recorded.commands if "tulip" in command]


def test_rabbitmq_functions(recorded):
    recorded.check("""
        rabbitmq.add_vhost größe
        rabbitmq.vhost_exists größe => true
        rabbitmq.add_user ada => {Added: ada}
        rabbitmq.change_password ada tulip
        rabbitmq.check_password ada tulip => true
        rabbitmq.clear_password ada
        rabbitmq.set_user_tags ada management
        rabbitmq.set_permissions größe ada read=x
        rabbitmq.list_permissions größe => {ada: {configure: .*, write: .*, read: x}}
        rabbitmq.delete_user ada
        rabbitmq.user_exists ada => false
        rabbitmq.set_policy größe p .* '{max-length: 1}'
        rabbitmq.policy_exists größe p => true
        rabbitmq.delete_policy größe p
        rabbitmq.list_queues_vhost größe => {}
        rabbitmq.delete_vhost größe
        rabbitmq.list_vhosts => [/]
        rabbitmq.list_available_plugins => [rabbitmq_shovel, ...]
        rabbitmq.enable_plugin rabbitmq_federation
        rabbitmq.plugin_is_enabled rabbitmq_federation => true
        rabbitmq.set_upstream two 'amqp://localhost/a amqp://localhost/b'
        rabbitmq.list_upstreams => {two: '{"uri":["amqp://localhost/a","amqp://localhost/b"]}'}
        rabbitmq.delete_upstream two
        rabbitmq.upstream_exists two => false
        rabbitmq.disable_plugin rabbitmq_federation
        rabbitmq.list_enabled_plugins => []
        rabbitmq.status => ~ Uptime
    """)


def test_rabbitmq_keeps_its_queues_from_a_cluster(recorded):
    queue = '{"queues": [{"name": "q", "vhost": "/", "durable": true, "auto_delete": false, "arguments": {}}]}'
    recorded.check(f"""
        $ echo '{queue}' | rabbitmqctl -q import_definitions
        rabbitmq.list_queues => {{q: ['0']}}
        state rabbitmq_cluster.join name=c host=web1 user=hare => {{result: false, comment: ~ the queue q, ...}}
        rabbitmq.join_cluster web1 user=nobody force=True => ! exited with
        converges rabbitmq_cluster.joined name=c host=web1 user=hare force=True => {{old: '', new: hare@web1}}
        rabbitmq.cluster_status => ~ hare@web1
        rabbitmq.stop_app
        state rabbitmq_vhost.present name=v test=True => {{result: null, comment: ~ a running RabbitMQ, ...}}
        rabbitmq.reset
        rabbitmq.force_reset
        rabbitmq.start_app
    """)
