"""Part families that were written once the method was built, to see whether its figures carry over.

Each was scored once unseen, and has guided the costs since.
"""

import math

from corpora.families import (
    Family,
    arc,
    around,
    box,
    corners,
    finger_panel,
    holes,
    joined,
    line,
    link,
    moved,
    path,
    polar,
    slot,
    spread,
)


def bearing_plate(w=96, h=64, bore=28, circle=44, d=4.2, inset=9, bolt=6.6, r=6):
    mounts = holes(bolt, *corners(w - 2 * inset, h - 2 * inset))
    return box(w, h, 0, r) + holes(bore, 0) + around(holes(d, circle / 2), 4) + mounts


def servo_mount(w=72, h=38, body_w=41, body_h=20.5, px=49, py=10, d=3.4, r=3):
    return box(w, h, 0, r) + box(body_w, body_h) + holes(d, *corners(px, py))


def u_bracket(w=80, h=56, gap=44, depth=37, d=6.2, end=11, r=5):
    floor, x = (h - depth) * 1j, gap / 2
    inner = [x + h * 1j, (x + floor, r), (-x + floor, r), -x + h * 1j]
    outline = path(-w / 2, w / 2, w / 2 + h * 1j, *inner, -w / 2 + h * 1j)
    return outline + holes(d, *(at + (h - end) * 1j for at in spread(2, (w + gap) / 2)))


def slotted_rail(w=160, h=32, length=24, gap=6.5, pitch=37, r=4):
    return box(w, h, 0, r) + joined(slot(length, gap, at) for at in spread(4, pitch))


def divider(w=132, h=58, stock=4.2, depth=27, pitch=31, r=7):
    ways = (stock / 2, stock / 2 - depth * 1j, -stock / 2 - depth * 1j, -stock / 2)
    cuts = [at + h * 1j + way for at in spread(3, -pitch) for way in ways]
    return path(-w / 2, w / 2, (w / 2 + h * 1j, r), *cuts, (-w / 2 + h * 1j, r))


def washer_flange(outer=96, bore=34, inner_circle=52, outer_circle=80, small=4.3, large=7.5):
    rings = around(holes(small, inner_circle / 2), 4, 45) + around(holes(large, outer_circle / 2), 8)
    return holes(outer, 0) + holes(bore, 0) + rings


def cross_plate(w=110, h=86, arm=26, end=12, d=6.5, bore=15):
    a, x, y = arm / 2, w / 2, h / 2 * 1j
    half = [x - a * 1j, x + a * 1j, a + a * 1j, a + y, -a + y, -a + a * 1j]
    screws = holes(d, *spread(2, w - 2 * end), *spread(2, (h - 2 * end) * 1j))
    return path(*half, *(-each for each in half)) + screws + holes(bore, 0)


def corner_bracket(w=78, h=66, t=22, first=12, pitch=17, d=5.3):
    outline = path(0, w, w + t * 1j, t + t * 1j, t + h * 1j, h * 1j)
    along = [w - first - step * pitch + t / 2 * 1j for step in range(3)]
    up = [t / 2 + (h - first - step * pitch) * 1j for step in range(2)]
    return outline + holes(d, *along, *up)


def slotted_panel(w=150, h=95, stock=3.5, tab=18, pitch=42, low=14, vent=36):
    slots = joined(box(tab, stock, at + (low - h / 2) * 1j) for at in spread(3, pitch))
    return box(w, h) + slots + holes(vent, 0)


def hex_wrench(length=120, head=19, tail=9, flats=17, d=6):
    hexagon = path(*(polar(flats / math.sqrt(3), 60 * step) for step in range(6)))
    return link(length, head, tail) + hexagon + holes(d, length)


def staggered_grid(w=124, h=78, px=16, py=13, d=7, r=5):
    rows = (x + y for at, y in enumerate(spread(5, py * 1j)) for x in spread(7 - at % 2, px))
    return box(w, h, 0, r) + holes(d, *rows)


def tabbed_shelf(w=136, h=72, tab=24, stock=5.5, pitch=38):
    x = w / 2 - stock
    ways = (x - tab / 2 * 1j, w / 2 - tab / 2 * 1j, w / 2 + tab / 2 * 1j, x + tab / 2 * 1j)
    side = [x - h / 2 * 1j, *(at + way for at in spread(2, pitch * 1j) for way in ways), x + h / 2 * 1j]
    return path(*side, *(-each for each in side))


def handle_panel(w=180, h=105, stock=6, grip=64, gap=21, top=27):
    return finger_panel(w, h, stock, (9, 5), "oo-o") + slot(grip, gap, (h / 2 - top) * 1j)


def tombstone(w=46, h=74, bore=18, inset=8, d=5.2):
    top = (h - w / 2) * 1j
    outline = path(top - w / 2, -w / 2, w / 2, top + w / 2, closed=False) + arc(top, top + w / 2, top - w / 2)
    return outline + holes(bore, top) + holes(d, *(at + inset * 1j for at in spread(2, w - 2 * inset)))


def tension_plate(w=104, h=62, bore=24, pitch=31, travel=9, gap=3.5, x=36, d=5.5, inset=10):
    motor = joined(slot(travel, gap, at) for at in corners(pitch, pitch)) + slot(travel, bore)
    mounts = holes(d, *(w / 2 - inset + at for at in spread(2, (h - 2 * inset) * 1j)))
    return box(w, h) + moved(motor, x - w / 2) + mounts


def radial_slots(outer=112, bore=18, circle=68, length=22, gap=6.5):
    return holes(outer, 0) + holes(bore, 0) + around(slot(length, gap, circle / 2), 6)


def switch_panel(w=148, h=56, pitch=23, d=12.5, window_w=34, window_h=19, x=29, right=21, r=4):
    knobs = holes(d, *(w / 2 - right - step * pitch for step in range(3)))
    return box(w, h, 0, r) + box(window_w, window_h, x - w / 2) + knobs


def bell_crank(long=74, short=46, r=11, pivot=10, pin=6.2):
    up = short * 1j
    outline = line(-r * 1j, long - r * 1j) + arc(long, long - r * 1j, long + r * 1j) + line(-r, up - r)
    outline += path(long + r * 1j, r + r * 1j, up + r, closed=False) + arc(up, up + r, up - r)
    return outline + arc(0, -r, -r * 1j) + holes(pivot, 0) + holes(pin, long, up)


def picture_frame(w=170, h=124, border=21, r=8, d=4.5):
    screws = holes(d, *corners(w - border, h - border))
    return box(w, h, 0, r) + box(w - 2 * border, h - 2 * border) + screws


def twin_fans(w=190, h=98, apart=88, opening=76, pitch=71.5, d=4.4, r=6):
    fan = holes(opening, 0) + holes(d, *corners(pitch, pitch))
    return box(w, h, 0, r) + joined(moved(fan, at) for at in spread(2, apart))


def t_slot_side(w=118, h=66, screw=3.2, depth=15, nut=5.7, nut_t=2.4, seat=8, pitch=62):
    a, b = screw / 2, nut / 2
    half = [a, a + seat * 1j, b + seat * 1j, b + (seat + nut_t) * 1j, a + (seat + nut_t) * 1j, a + depth * 1j]
    tee = [*(-each.conjugate() for each in half), *half[::-1]]
    cuts = [at + way for at in spread(2, pitch) for way in tee]
    return path(-w / 2, *cuts, w / 2, w / 2 + h * 1j, -w / 2 + h * 1j)


def triangle_plate(circle=84, r=11, d=6.4, bore=22):
    tips = [(polar(circle / 2 + 2 * r, 90 + 120 * step), r) for step in range(3)]
    return path(*tips) + around(holes(d, circle / 2), 3, 90) + holes(bore, 0)


def notched_corners(w=142, h=94, notch=17, window_w=58, window_h=31, r=5):
    x, y = w / 2, h / 2 * 1j
    half = [x - notch - y, x - notch - y + notch * 1j, x - y + notch * 1j]
    half += [each.conjugate() for each in half[::-1]]
    return path(*half, *(-each for each in half)) + box(window_w, window_h, 0, r)


def hinge_leaf(w=88, h=42, edge=11, end=13, d=4.5, knuckle=24, rise=9, r=6):
    a, top = knuckle / 2, h * 1j
    base = top - rise * 1j
    outline = path((-w / 2, r), (w / 2, r), w / 2 + base, a + base, a + top, top - a, base - a, base - w / 2)
    return outline + holes(d, *(at + edge * 1j for at in spread(3, w / 2 - end)))


def bearing_block(w=74, h=48, bore=22, rise=27, span=56, low=9, d=5.5, r=8):
    outline = path(-w / 2, w / 2, (w / 2 + h * 1j, r), (-w / 2 + h * 1j, r))
    return outline + holes(bore, rise * 1j) + holes(d, *(at + low * 1j for at in spread(2, span)))


def display_bezel(w=112, h=68, window_w=72, window_h=25, px=76, py=32, d=3.1, inset=6, bolt=4.4, r=5):
    mounts = holes(bolt, *corners(w - 2 * inset, h - 2 * inset))
    return box(w, h, 0, r) + box(window_w, window_h) + holes(d, *corners(px, py)) + mounts


def double_row(w=146, h=44, pitch=21, rows=23, d=5.2, r=4):
    return box(w, h, 0, r) + holes(d, *(x + y for x in spread(6, pitch) for y in spread(2, rows * 1j)))


def lever(length=105, big=17, small=8.5, bore=14, pin=5.2, circle=24, d=3.2):
    return (
        link(length, big, small) + holes(bore, 0) + holes(pin, length) + around(holes(d, circle / 2), 4, 45)
    )


def z_plate(w=116, h=72, t=24, end=11, d=6.4):
    x, y, a = w / 2, h / 2 * 1j, t / 2
    half = [-x - y, a - y, a + y - t * 1j, x + y - t * 1j]
    at = x - end + y - a * 1j
    return path(*half, *(-each for each in half)) + holes(d, at, -at)


def slotted_corners(w=126, h=84, r=9, inset_x=17, inset_y=10, length=11, gap=5.5, bore=38):
    slots = joined(slot(length, gap, at) for at in corners(w - 2 * inset_x, h - 2 * inset_y))
    return box(w, h, 0, r) + slots + holes(bore, 0)


def box_floor(w=154, h=98, stock=4.2, inset=18, d=4.5):
    return finger_panel(w, h, stock, (11, 7), "iiii") + holes(d, *corners(w - 2 * inset, h - 2 * inset))


def octagon_lid(flats=94, circle=76, d=4.6, square=23):
    rim = path(*(polar(flats / 2 / math.cos(math.pi / 8), 22.5 + 45 * step) for step in range(8)))
    return rim + around(holes(d, circle / 2), 8) + box(square, square)


def cable_clip(w=68, h=34, gap=9, depth=14, d=4.3, inset=8.5, r=4):
    a, seat = gap / 2, (h - depth) * 1j
    sides = [(-w / 2 + h * 1j, r), (-w / 2, r), (w / 2, r), (w / 2 + h * 1j, r)]
    outline = path(seat - a, h * 1j - a, *sides, h * 1j + a, seat + a, closed=False)
    screws = holes(d, *(at + h / 2 * 1j for at in spread(2, w - 2 * inset)))
    return outline + arc(seat, seat - a, seat + a) + screws


def louvre(w=118, h=92, length=74, gap=6.5, pitch=13, inset=7.5, d=3.6):
    slats = joined(box(length, gap, at) for at in spread(5, pitch * 1j))
    return box(w, h) + slats + holes(d, *corners(w - 2 * inset, h - 2 * inset))


def wedge_stand(w=96, h=124, top=23, toe=31, stock=4.5, tab=26, rise=58):
    return path(0, w, w + toe * 1j, top + h * 1j, h * 1j) + box(stock, tab, top / 2 + rise * 1j)


def encoder_disc(outer=82, bore=8.5, circle=64, length=9, gap=2.6, screws=21, d=3.2):
    windows = around(box(length, gap, circle / 2), 20)
    return holes(outer, 0) + holes(bore, 0) + windows + around(holes(d, screws / 2), 3, 90)


def t_connector(w=102, h=78, t=22, pitch=20, d=5.3, r=4):
    a, b = t / 2, (h - t) * 1j
    outline = path(-a, a, (a + b, r), w / 2 + b, w / 2 + h * 1j, -w / 2 + h * 1j, -w / 2 + b, (b - a, r))
    top = (h - a) * 1j
    return outline + holes(
        d, *(top + at for at in spread(5, pitch)), *(top - k * pitch * 1j for k in (1, 2, 3))
    )


def port_panel(w=136, h=46, usb_w=13.5, usb_h=7.5, usb_x=33, jack=9, jack_x=104, inset=6.5, d=3.3):
    ports = box(usb_w, usb_h, usb_x - w / 2) + holes(jack, jack_x - w / 2)
    return box(w, h) + ports + holes(d, *corners(w - 2 * inset, h - 2 * inset))


_EITHER = {
    u_bracket: {"w": {"gap": 1}, "h": {"depth": 1}},
    slotted_rail: {"w": {"pitch": 1 / 3}},
    divider: {"w": {"pitch": 1 / 2}},
    slotted_panel: {"w": {"pitch": 1 / 2}},
    staggered_grid: {"w": {"px": 1 / 6}, "h": {"py": 1 / 4}},
    tabbed_shelf: {"h": {"pitch": 1}},
    twin_fans: {"w": {"apart": 1}},
    t_slot_side: {"w": {"pitch": 1}},
    bearing_block: {"w": {"span": 1}, "h": {"rise": 1}},
    double_row: {"w": {"pitch": 1 / 5}, "h": {"rows": 1}},
    louvre: {"w": {"length": 1}, "h": {"pitch": 1 / 4}},
    wedge_stand: {"h": {"rise": 1}},
    t_connector: {"w": {"pitch": 1 / 4}},
    port_panel: {"w": {"jack_x": 1}},
}
_PROGRAMS = (
    *(bearing_plate, servo_mount, u_bracket, slotted_rail, divider, washer_flange, cross_plate),
    *(corner_bracket, slotted_panel, hex_wrench, staggered_grid, tabbed_shelf, handle_panel, tombstone),
    *(tension_plate, radial_slots, switch_panel, bell_crank, picture_frame, twin_fans, t_slot_side),
    *(triangle_plate, notched_corners, hinge_leaf),
    *(bearing_block, display_bezel, double_row, lever, z_plate, slotted_corners, box_floor, octagon_lid),
    *(cable_clip, louvre, wedge_stand, encoder_disc, t_connector, port_panel),
)
LATER_FAMILIES = [Family(each, _EITHER.get(each, {})) for each in _PROGRAMS]
