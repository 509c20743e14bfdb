"""Interfaces, addresses, routes and connections."""

PARTS = {
    "arithmetic": "calc_net convert_cidr ip_in_subnet iphexval is_loopback is_private reverse_ip",
    "links": """
        hw_addr hwaddr ifacestartswith in_subnet interface interface_ip interfaces ip_addrs ip_addrs6 ip_networks
        ip_networks6 ipaddrs ipaddrs6 subnets subnets6
    """,
    "names": "fqdns get_fqdn get_hostname mod_hostname",
    "probes": "connect dig ping traceroute wol",
    "tables": "active_tcp arp default_route get_route ip_neighs ip_neighs6 ipneighs ipneighs6 netstat routes",
}
