"""Drives headless Chromium through its debugging pipe, using only the standard library."""

import base64
import json
import os
import subprocess


class Browser:
    def __init__(self, program, directory):
        # Chromium reads descriptor 3 and writes 4.
        self.process = subprocess.Popen(
            ['sh', '-c', 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', 'sh', program,
             '--headless', '--no-sandbox', '--disable-gpu', '--disable-dev-shm-usage',
             '--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND',
             '--remote-debugging-pipe', f'--user-data-dir={directory}', 'about:blank'],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.buffer, self.events, self.request_id, self.session = b'', [], 0, {}
        target = self.send_command('Target.createTarget', url='about:blank')
        self.session = self.send_command('Target.attachToTarget', flatten=True, **target)
        for domain in 'Page', 'Runtime', 'Network', 'Log':
            self.send_command(f'{domain}.enable')
        self.resize(1280, 900)

    def close(self):
        self.process.stdin.close()
        self.process.wait()

    def receive_message(self):
        while b'\0' not in self.buffer:
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            if not chunk:
                raise RuntimeError('Chromium closed its debugging pipe unexpectedly')
            self.buffer += chunk
        text, self.buffer = self.buffer.split(b'\0', 1)
        message = json.loads(text)
        if 'method' in message:
            self.events.append(message)
        return message

    def send_command(self, method, **params):
        self.request_id += 1
        request = {'id': self.request_id, 'method': method, 'params': params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b'\0')
        while (reply := self.receive_message()).get('id') != self.request_id:
            pass
        if 'error' in reply:
            raise RuntimeError(f'{method}: {reply["error"]}')
        return reply['result']

    def get_events(self, method):
        """Returns the parameters of each `method` event since the page was opened."""
        return [event['params'] for event in self.events if event['method'] == method]

    def open(self, url):
        self.events.clear()
        self.send_command('Page.navigate', url=url)
        while not self.get_events('Page.loadEventFired'):
            self.receive_message()

    def go_back(self):
        """Returns to the previous page, and waits until its pending timers have run."""
        history = self.send_command('Page.getNavigationHistory')
        self.events.clear()
        self.send_command('Page.navigateToHistoryEntry',
                          entryId=history['entries'][history['currentIndex'] - 1]['id'])
        while not self.get_events('Page.loadEventFired'):
            self.receive_message()
        self.evaluate('new Promise(done => requestAnimationFrame(() => setTimeout(done)))')

    def evaluate(self, expression):
        reply = self.send_command('Runtime.evaluate', expression=expression, returnByValue=True,
                                  awaitPromise=True)
        if 'exceptionDetails' in reply:
            raise RuntimeError(reply['result'].get('description'))
        return reply['result'].get('value')

    def get_texts(self, selector):
        return self.evaluate(
            f'[...document.querySelectorAll({selector!r})].map(e => e.textContent)')

    def focus(self, selector):
        self.evaluate(f'document.querySelector({selector!r}).focus()')

    def press_keys(self, *keys):
        for key in keys:
            code = {'Tab': 9, 'Enter': 13}.get(key, 0)
            self.send_command('Input.dispatchKeyEvent', type='keyDown', key=key,
                              windowsVirtualKeyCode=code, text='\r' if key == 'Enter' else '')
            self.send_command('Input.dispatchKeyEvent', type='keyUp', key=key,
                              windowsVirtualKeyCode=code)

    def click(self, selector, count=1):
        x, y = self.evaluate(f'''{{const e = document.querySelector({selector!r});
            e.scrollIntoView({{block: 'nearest'}});
            const box = e.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2]}}''')
        for kind in 'mousePressed', 'mouseReleased':
            self.send_command('Input.dispatchMouseEvent', type=kind, x=x, y=y, button='left',
                              clickCount=count)

    def resize(self, width, height):
        self.send_command('Emulation.setDeviceMetricsOverride', width=width, height=height,
                          deviceScaleFactor=1, mobile=False)

    def set_color_scheme(self, scheme):
        self.send_command('Emulation.setEmulatedMedia',
                          features=[{'name': 'prefers-color-scheme', 'value': scheme}])

    def save_screenshot(self, path):
        with open(path, 'wb') as file:
            file.write(base64.b64decode(self.send_command('Page.captureScreenshot')['data']))
