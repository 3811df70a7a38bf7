"""Fit a head to a photo, then pose, relight and exaggerate it: python examples/face.py [PHOTO] [FOLDER]."""

import sys
from pathlib import Path

from PIL import Image
from skimage import data

from shapelift import face

photo = sys.argv[1] if len(sys.argv) > 1 else data.astronaut()
folder = Path(sys.argv[2] if len(sys.argv) > 2 else "face-output")

head = face.fit(photo)
head.save(folder / "head.glb")
print(f"{head}: turned {head.views[0].camera.yaw:.0f} degrees.", *head.notes)

camera = head.portrait_camera(yaw=30)
pictures = {
    "fit": face.draw_fit(head, photo),
    "relit": face.render(
        head, camera, face.Light(ambient=(0.2, 0.2, 0.3), directed=(1.1, 1, 0.8), azimuth=60)
    ),
    "surprised": face.render(head.with_expression({"jawOpen": 0.5, "browInnerUp": 1}), camera),
    "caricature": face.render(face.caricature(head, 2), camera),
    "morph": face.render(face.morph(head, face.sample(seed=1), 0.5), camera),
}
for name, pixels in pictures.items():
    Image.fromarray(pixels).save(folder / f"{name}.png")
print(f"Wrote head.glb and {len(pictures)} pictures to {folder}.")
